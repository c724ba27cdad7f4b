#include "core/table/csv_layout.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/table/csv_rows.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using Rows = std::span<const CsvRow>;
using NameSet = absl::flat_hash_set<std::string>;

constexpr size_t kSampleRows = 100;
constexpr size_t kMaxRowsAboveHeader = 50;

std::string_view CellAt(const CsvRow& row, size_t column) {
  return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
}

bool IsValue(std::string_view cell) {
  const NumberText number = ParseNumberText(cell);
  return (number.any() && !number.unit_touches) || ParseDateText(cell).any();
}

// Whether nearly all that a column holds in these rows is numbers or dates.
bool HoldsValues(Rows rows, size_t column) {
  size_t values = 0, words = 0;
  for (const CsvRow& row : rows.first(std::min<size_t>(rows.size(), 20))) {
    const std::string_view cell = CellAt(row, column);
    if (!IsMissingText(cell)) ++(IsValue(cell) ? values : words);
  }
  return values > 4 * words;
}

bool Recurs(std::string_view cell, Rows rows, size_t column) {
  return std::ranges::any_of(rows, [&](const CsvRow& row) { return CellAt(row, column) == cell; });
}

// The commonest width past one cell, and how many rows have it.
std::pair<size_t, size_t> CommonWidth(Rows rows) {
  std::map<size_t, size_t> counts;
  for (const CsvRow& row : rows) counts[row.cells.size()] += row.cells.size() > 1;
  std::pair<size_t, size_t> best = {1, 0};
  for (const auto& entry : counts) {
    if (entry.second > 0 && entry.second >= best.second) best = entry;
  }
  return best;
}

// A lone column of numbers with decimal commas would otherwise split in two.
bool IsOneColumnOfNumbers(std::string_view text) {
  const std::vector<CsvRow> lines = SplitCsvRows(text, ';', kSampleRows);
  if (lines.size() < 2 || absl::StrContains(CellAt(lines[0], 0), ',')) return false;
  return std::all_of(lines.begin() + 1, lines.end(), [](const CsvRow& line) {
    return line.cells.size() == 1 &&
           (IsMissingText(line.cells[0]) || ParseNumberText(line.cells[0]).any());
  });
}

// The one that cuts most rows to one width. Commas come late, as they also occur inside numbers.
char DetectDelimiter(std::string_view text) {
  char best = ',';
  size_t best_count = 0;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (!absl::StrContains(text, delimiter)) continue;
    const std::vector<CsvRow> rows = SplitCsvRows(text, delimiter, kSampleRows);
    const size_t count = CommonWidth(rows).second;
    const auto first =
        std::ranges::find_if(rows, [](const CsvRow& row) { return row.cells.size() > 1; });
    const bool shapes_table =
        first == rows.begin() || (count >= 2 && 2 * count >= rows.end() - first);
    if (shapes_table && count > best_count) {
      best = delimiter;
      best_count = count;
    }
  }
  return best == ',' && best_count > 0 && IsOneColumnOfNumbers(text) ? ';' : best;
}

// Takes the line by which Excel names the delimiter.
char TakeSepLine(std::string_view& text) {
  const size_t size = FirstLineSize(text);
  const std::string_view line = text.substr(0, size).substr(text.starts_with('"') ? 1 : 0);
  if (!absl::StartsWithIgnoreCase(line, "sep=") || line.size() < 6 || absl::ascii_isalnum(line[4]))
    return '\0';
  text.remove_prefix(size);
  return line[4];
}

// pandas names columns 0, 1, 2, ... when it is given no names.
bool CountsFromZero(const CsvRow& row) {
  const size_t first = row.cells[0].empty() ? 1 : 0;
  for (size_t i = first; i < row.cells.size(); ++i) {
    if (row.cells[i] != absl::StrCat(i - first)) return false;
  }
  return row.cells.size() > 2;
}

// Whether the first of `rows` is like the ones below it.
bool LooksLikeData(Rows rows) {
  const CsvRow& row = rows[0];
  if (CountsFromZero(row)) return false;
  size_t values = 0, recurring = 0;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (IsMissingText(cell)) continue;
    if (IsValue(cell)) {
      ++values;
    } else if (HoldsValues(rows.subspan(1), column)) {
      return false;
    } else {
      recurring += Recurs(cell, rows.subspan(1), column);
    }
  }
  const auto repeats_row = [&](const CsvRow& other) { return other.cells == row.cells; };
  return values > 0 ||
         (2 * recurring > row.cells.size() && std::ranges::none_of(rows.subspan(1), repeats_row));
}

size_t CountExpected(const CsvRow& row, const NameSet& expected) {
  return std::ranges::count_if(
      row.cells, [&](const std::string& cell) { return expected.contains(FoldCase(cell)); });
}

// Passes over titles, comments and export details.
size_t FindHeaderRow(Rows rows, const NameSet& expected) {
  const size_t width = CommonWidth(rows).first;
  size_t most_filled = 0;
  for (const CsvRow& row : rows) {
    if (row.cells.size() == width) most_filled = std::max(most_filled, row.filled());
  }
  const auto spans_table = [&](const CsvRow& row) {
    const bool unnamed_index =
        row.cells[0].empty() && row.cells.size() == width && !row.cells.back().empty();
    return 2 * (row.filled() + unnamed_index) > most_filled && !row.cells[0].ends_with(':');
  };
  const size_t candidates = std::min(rows.size(), kMaxRowsAboveHeader);
  size_t best = 0, best_matches = 0;
  for (size_t i = 0; i < candidates && best_matches < expected.size(); ++i) {
    const size_t matches = spans_table(rows[i]) ? CountExpected(rows[i], expected) : 0;
    if (matches > best_matches && (i == 0 || !LooksLikeData(rows.subspan(i)))) {
      best = i;
      best_matches = matches;
    }
  }
  if (best_matches > 0) return best;
  if (CountExpected(rows[0], expected) > 0) return 0;
  for (size_t i = 0; i < candidates; ++i) {
    const bool is_comment = rows[i].cells[0].starts_with("# ") && rows[i].cells.size() != width;
    if (!spans_table(rows[i]) || is_comment) continue;
    // Data straight under a short row: that row is the header, and a ragged one.
    return i > 0 && rows[i - 1].filled() > 1 && LooksLikeData(rows.subspan(i)) ? i - 1 : i;
  }
  return 0;
}

// R writes a name before each row and none above them.
bool HasRowNames(const CsvRow& header, Rows data) {
  NameSet names;
  for (const CsvRow& row : data) {
    if (row.cells.size() != header.cells.size() + 1 || !names.insert(row.cells[0]).second)
      return false;
    const bool numbered = data.size() > 2 && row.cells[0] == absl::StrCat(names.size());
    if (!numbered && !(row.starts_quoted && header.starts_quoted)) return false;
  }
  return data.size() > 1 &&
         std::ranges::any_of(data, [](const CsvRow& row) { return !row.cells.back().empty(); });
}

bool SaysNoValue(std::string_view cell) {
  const std::string word = absl::AsciiStrToLower(cell);
  return word == "none" || word == "unknown" || word == "missing";
}

enum class SecondRow { kData, kDoubtful, kLabels };

// Whether the first of `rows` holds units or more names: words where the rows below have values.
SecondRow JudgeSecondRow(Rows rows) {
  const Rows below = rows.subspan(1);
  // A dash for each column that has no unit.
  const size_t dashes = std::ranges::count_if(rows[0].cells, IsPlaceholder);
  if (dashes > 1 && dashes == rows[0].filled() && !below.empty()) return SecondRow::kLabels;
  size_t words_over_values = 0, new_words = 0, bracketed = 0;
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string& cell = rows[0].cells[column];
    if (IsMissingText(cell) || IsPlaceholder(cell)) continue;
    if (IsValue(cell) || SaysNoValue(cell) || Recurs(cell, below, column)) return SecondRow::kData;
    if (HoldsValues(below, column) && !absl::ascii_isdigit(cell[0])) {
      ++words_over_values;
      bracketed += cell[0] == '(' || cell[0] == '[';
    } else if (below.size() > 2 && Recurs(CellAt(below[0], column), below.subspan(1), column)) {
      ++new_words;
    }
  }
  if (words_over_values == 0 || below.size() < 2) return SecondRow::kData;
  if (words_over_values > 1 || bracketed > 0) return SecondRow::kLabels;
  return new_words > 0 || (rows[0].filled() == 1 && rows[0].cells.size() > 2) ? SecondRow::kDoubtful
                                                                              : SecondRow::kData;
}

// Sets the header's hint from the columns that hold only numbers.
void FindDecimalMark(Rows data, CsvLayout& layout) {
  std::array<bool, 2> proven = {};
  std::string_view open_cell;
  for (size_t column = 0; column < layout.header.columns.size(); ++column) {
    if (!HoldsValues(data, column)) continue;
    for (const CsvRow& row : data) {
      const std::string_view cell = CellAt(row, column);
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const NumberText number = ParseNumberText(cell);
      for (const Convention mark : {kDecimalPoint, kDecimalComma})
        proven[mark] |= number.proves(mark);
      if (number.ambiguous() && absl::StrContains(cell, '.')) open_cell = cell;
    }
  }
  if (proven[kDecimalPoint] != proven[kDecimalComma]) {
    layout.header.decimal_hint = proven[kDecimalPoint] ? kDecimalPoint : kDecimalComma;
  } else if (!proven[kDecimalPoint] && !open_cell.empty()) {
    layout.notices.push_back(
        absl::StrCat("read the point in ", Quoted(open_cell),
                     " as a decimal point; if it separates thousands, pass --decimal comma"));
  }
}

std::string DescribeFormat(char delimiter) {
  const std::map<char, std::string> names = {
      {',', "comma"}, {';', "semicolon"}, {'\t', "tab"}, {'|', "bar"}, {' ', "space"}};
  const auto name = names.find(delimiter);
  return absl::StrCat("CSV, ", name != names.end() ? name->second : Quoted({&delimiter, 1}),
                      "-separated");
}

void NameColumns(std::span<const std::string> names, SourceHeader& header) {
  for (const std::string& name : names) {
    header.columns.push_back(
        {.name = name.empty() ? absl::StrCat("c", header.columns.size() + 1) : name,
         .unnamed = name.empty()});
  }
}

// Reads the names, and returns the rows of data. Sets `data_begin` as a place in `text`.
absl::StatusOr<Rows> TakeHeader(std::string_view text, Rows rows, const SourceOptions& options,
                                CsvLayout& layout) {
  const auto quote = [&](const CsvRow& row) {
    return Quoted(Trim(text.substr(row.begin, row.end - row.begin)));
  };
  NameSet expected;
  for (const std::string& name : options.expected_names) expected.insert(FoldCase(Trim(name)));
  const bool judge = !options.read.header;
  if (const size_t above = judge ? FindHeaderRow(rows, expected) : 0; above > 0) {
    layout.notices.push_back(absl::StrCat("passed over ", Count(above, "line"),
                                          " above the header, from ", quote(rows[0])));
    rows = rows.subspan(above);
  }
  if (judge && CountExpected(rows[0], expected) == 0 && LooksLikeData(rows)) {
    return BadInput("the first row, ", quote(rows[0]),
                    ", looks like data; pass --no-header to name the columns c1, c2, ..., or "
                    "--header if it holds their names");
  }
  std::vector<std::string> names = rows[0].cells;
  if (HasRowNames(rows[0], rows.subspan(1))) names.insert(names.begin(), "");
  NameColumns(names, layout.header);
  layout.header.names_from_first_row = true;
  layout.data_begin = rows[0].end;
  rows = rows.subspan(1);

  while (judge && !rows.empty()) {
    const SecondRow second = JudgeSecondRow(rows);
    const auto is_known = [&](const std::string& cell) {
      return IsKnownCategory(options.known, cell);
    };
    if (second == SecondRow::kData || std::ranges::any_of(rows[0].cells, is_known)) break;
    if (second == SecondRow::kDoubtful) {
      return BadInput(
          "the row under the header, ", quote(rows[0]),
          ", looks like units or a second header; delete it, or pass --header if it is data");
    }
    layout.notices.push_back(
        absl::StrCat("passed over ", quote(rows[0]),
                     " under the header as units or more names; pass --header if it is data"));
    layout.data_begin = rows[0].end;
    rows = rows.subspan(1);
  }
  return rows;
}

}  // namespace

absl::StatusOr<CsvLayout> DetectCsvLayout(std::string_view head, const SourceOptions& options) {
  std::string_view text = head;
  while (text.starts_with("\ufeff")) text.remove_prefix(3);
  for (int line = 0; line < options.read.skip_lines; ++line)
    text.remove_prefix(FirstLineSize(text));
  const char declared = TakeSepLine(text);

  CsvLayout layout;
  layout.known = options.known;
  layout.delimiter = options.read.delimiter != '\0' ? options.read.delimiter
                     : declared != '\0'             ? declared
                                                    : DetectDelimiter(text);
  layout.header.format = DescribeFormat(layout.delimiter);
  const std::vector<CsvRow> rows = SplitCsvRows(text, layout.delimiter, kSampleRows);
  if (rows.empty()) {
    if (absl::StrContains(text, '"')) return BadInput("a quote in the first row is never closed");
    return layout;
  }
  Rows data = rows;
  if (options.read.no_header) {
    NameColumns(std::vector<std::string>(rows[0].cells.size()), layout.header);
    layout.data_begin = rows[0].begin;
  } else {
    HB_ASSIGN_OR_RETURN(data, TakeHeader(text, rows, options, layout));
  }
  layout.data_begin += head.size() - text.size();
  if (options.read.decimal_mark == '\0') FindDecimalMark(data, layout);
  return layout;
}

}  // namespace hornbeam
