#include "core/table/csv_header.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kMaxRowsAboveHeader = 50;
// A row of words that is less likely than this, as data, may be a row of names.
constexpr double kUnlikely = 1.0 / 200;

bool Recurs(std::string_view cell, CsvRows rows, size_t column) {
  return std::ranges::any_of(rows, [&](const CsvRow& row) { return row.cell(column) == cell; });
}

// About how likely a row is to bring a new value to a column, from how many values are seen once.
double ChanceOfNewValue(CsvRows rows, size_t column) {
  absl::flat_hash_map<std::string_view, int> counts;
  for (const CsvRow& row : rows) ++counts[row.cell(column)];
  counts.erase("");
  if (counts.empty()) return 1;
  const auto once = std::ranges::count_if(counts, [](auto entry) { return entry.second == 1; });
  return static_cast<double>(once + 1) / static_cast<double>(rows.size() + 1);
}

// pandas names columns 0, 1, 2, ... when it is given no names, and wide tables name them by year.
bool NamesByCounting(const CsvRow& row) {
  const auto first = std::ranges::find_if(row.cells, IsValueText);
  Number start;
  if (row.cells.end() - first < 3 || !ParsePlainNumber(*first, start)) return false;
  const bool from_zero = *first == "0" && row.filled() == row.cells.end() - first;
  if (!from_zero && (start.integer < 1900 || start.integer > 2100)) return false;
  return std::all_of(first, row.cells.end(), [&](const std::string& cell) {
    return cell == absl::StrCat(start.integer++);
  });
}

// Export details such as "Exported by,Ann" are as wide as a narrow table, so only the row of names
// that follows them shows what they are. Returns its place, or 0.
size_t SkipDetails(CsvRows rows) {
  const size_t width = CommonWidth(rows).first;
  for (size_t i = 1; i + 1 < std::min(rows.size(), kMaxRowsAboveHeader); ++i) {
    const CsvRow& above = rows[i - 1];
    if (above.filled() > 2 || (above.cells[0].empty() && above.filled() == 2)) break;
    const bool set_apart = rows[i].begin > above.end && rows[i + 1].begin == rows[i].end;
    const bool spans_table = rows[i].cells.size() == width && rows[i].filled() >= 2;
    if (spans_table && (set_apart || rows[i].filled() > 2) && LooksLikeNames(rows.subspan(i)))
      return i;
  }
  return 0;
}

// Passes over titles, comments and export details.
size_t FindHeaderRow(CsvRows rows, const SourceOptions& options) {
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
  const size_t first = SkipDetails(rows), end = std::min(rows.size(), kMaxRowsAboveHeader);
  if (first > 0 && CountExpectedNames(rows[first], options) > 0) return first;
  size_t best = 0, best_matches = 0;
  for (size_t i = 0; i < end && best_matches < options.expected_names.size(); ++i) {
    const size_t matches = spans_table(rows[i]) ? CountExpectedNames(rows[i], options) : 0;
    if (matches > best_matches && (i == 0 || !LooksLikeData(rows.subspan(i)))) {
      best = i;
      best_matches = matches;
    }
  }
  if (best_matches > 0 || CountExpectedNames(rows[0], options) > 0) return best;
  for (size_t i = first; i < end; ++i) {
    const bool is_comment = rows[i].cells[0].starts_with("# ") && rows[i].cells.size() != width;
    if (!spans_table(rows[i]) || is_comment) continue;
    // Data straight under a short row: that row is the header, and a ragged one.
    return i > 0 && rows[i - 1].filled() > 1 && LooksLikeData(rows.subspan(i)) ? i - 1 : i;
  }
  return 0;
}

// R writes a name before each row and none above them.
bool HasRowNames(const CsvRow& header, CsvRows data) {
  absl::flat_hash_set<std::string_view> names;
  for (const CsvRow& row : data) {
    if (row.cells.size() != header.cells.size() + 1 || !names.insert(row.cells[0]).second)
      return false;
    const bool numbered = data.size() > 2 && row.cells[0] == absl::StrCat(names.size());
    if (!numbered && !(row.starts_quoted && header.starts_quoted)) return false;
  }
  return data.size() > 1 &&
         std::ranges::any_of(data, [](const CsvRow& row) { return !row.cells.back().empty(); });
}

// A word that stands in for a value, or qualifies one as in <5.
bool StandsForValue(std::string_view cell) {
  static constexpr std::string_view kWords[] = {"none", "unknown", "missing", "tbd", "n.d."};
  const bool bound = absl::StrContains("<>~", cell[0]) && IsValueText(Trim(cell.substr(1)));
  return bound || std::ranges::count(kWords, absl::AsciiStrToLower(cell)) > 0;
}

// Whether the user or the model has given this text a meaning as data.
bool IsDeclared(std::string_view cell, const SourceOptions& options) {
  const auto in_model = [&](const v1::ColumnSpec& spec) {
    return std::ranges::count(spec.missing_spellings(), cell) > 0;
  };
  return std::ranges::count(options.read.missing, cell) > 0 ||
         IsKnownCategory(options.known, cell) ||
         (options.known != nullptr && std::ranges::any_of(options.known->features(), in_model));
}

enum class SecondRow { kData, kDashes, kDoubtful, kLabels };

// Whether the first of `rows` holds units or more names: words where the rows below have values, or
// have a few categories.
SecondRow JudgeSecondRow(CsvRows rows, const SourceOptions& options) {
  const CsvRow& row = rows[0];
  const CsvRows below = rows.subspan(1);
  size_t words = 0, words_over_values = 0, new_words = 0, marked = 0;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (IsMissingText(cell) || IsPlaceholder(cell)) continue;
    if (IsValueText(cell) || StandsForValue(cell) || Recurs(cell, below, column))
      return SecondRow::kData;
    ++words;
    if (HoldsValues(below, column) && !absl::ascii_isdigit(cell[0])) {
      ++words_over_values;
      marked += cell[0] == '(' || cell[0] == '[' || cell == "%" || IsCurrency(cell);
    } else if (below.size() > 2 && Recurs(below[0].cell(column), below.subspan(1), column)) {
      ++new_words;
    }
  }
  const auto is_declared = [&](const std::string& cell) { return IsDeclared(cell, options); };
  if (below.empty() || std::ranges::any_of(row.cells, is_declared)) return SecondRow::kData;
  // A dash for each column that has no unit.
  if (row.cells.size() > 1 && std::ranges::count_if(row.cells, IsPlaceholder) == row.filled())
    return SecondRow::kDashes;
  if (below.size() < 2) return SecondRow::kData;
  if (words_over_values == 0) return LooksLikeNames(rows) ? SecondRow::kDoubtful : SecondRow::kData;
  if (marked > 0) return SecondRow::kLabels;
  if (words_over_values == 1) {
    return new_words > 0 || (words == 1 && row.cells.size() > 2) ? SecondRow::kDoubtful
                                                                 : SecondRow::kData;
  }
  // To a model that reads such words as missing, this may well be a row to predict.
  const bool reads_words =
      options.known != nullptr &&
      std::ranges::count_if(options.known->features(), &v1::ColumnSpec::words_are_missing) >=
          words_over_values;
  return reads_words ? SecondRow::kDoubtful : SecondRow::kLabels;
}

std::string Quote(std::string_view text, const CsvRow& row) {
  return Quoted(Trim(text.substr(row.begin, row.end - row.begin)));
}

// Passes over rules, units and more names, and returns the rest of `rows`.
absl::StatusOr<CsvRows> SkipLabels(std::string_view text, CsvRows rows,
                                   const SourceOptions& options, CsvLayout& layout) {
  for (; !rows.empty(); layout.data_begin = rows[0].end, rows = rows.subspan(1)) {
    if (rows[0].IsRule()) continue;
    const SecondRow second = JudgeSecondRow(rows, options);
    if (second == SecondRow::kData) break;
    const std::string row = Quote(text, rows[0]);
    if (second == SecondRow::kDoubtful) {
      return BadInput(
          "the row under the header, ", row,
          ", looks like units or a second header; delete it, or pass --header if it is data");
    }
    // Training could learn nothing from it, but a prediction that is left out shifts all the rest.
    if (second == SecondRow::kDashes && options.known != nullptr) {
      layout.notices.push_back(absl::StrCat(
          "read ", row, " under the header as data; delete it if it is a row of units"));
      break;
    }
    layout.notices.push_back(
        absl::StrCat("passed over ", row,
                     " under the header as units or more names; pass --header if it is data"));
  }
  return rows;
}

void NameColumns(std::span<const std::string> names, SourceHeader& header) {
  for (const std::string& name : names) {
    header.columns.push_back(
        {.name = name.empty() ? absl::StrCat("c", header.columns.size() + 1) : name,
         .unnamed = name.empty()});
  }
}

}  // namespace

bool LooksLikeData(CsvRows rows) {
  const CsvRow& row = rows[0];
  const CsvRows below = rows.subspan(1);
  if (NamesByCounting(row)) return false;
  size_t values = 0, recurring = 0;
  // Files that were joined end to end repeat their header, though not as often as rows repeat.
  const size_t repeats = std::ranges::count(below, row.cells, &CsvRow::cells);
  const size_t header_repeats = repeats > 2 && 8 * repeats > rows.size() ? 0 : repeats;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (IsMissingText(cell)) continue;
    if (IsValueText(cell)) {
      // A date above numbers names them.
      if (ParseDateText(cell).any() && !below.empty() &&
          ParseNumberText(below[0].cell(column)).any())
        return false;
      ++values;
    } else if (HoldsValues(below, column)) {
      return false;
    } else {
      const auto same = [&](const CsvRow& other) { return other.cell(column) == cell; };
      recurring += std::ranges::count_if(below, same) > header_repeats;
    }
  }
  return values > 0 || 2 * recurring > row.cells.size();
}

bool LooksLikeNames(CsvRows rows) {
  const CsvRows below = rows.subspan(1);
  double chance = 1;
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string& cell = rows[0].cells[column];
    if (IsMissingText(cell) || IsPlaceholder(cell)) continue;
    if (IsValueText(cell) || Recurs(cell, below, column)) return false;
    chance *= HoldsValues(below, column) ? 0 : ChanceOfNewValue(below, column);
  }
  return chance < kUnlikely;
}

size_t CountExpectedNames(const CsvRow& row, const SourceOptions& options) {
  return std::ranges::count_if(row.cells, [&](const std::string& cell) {
    return options.expected_names.contains(FoldCase(cell));
  });
}

absl::StatusOr<CsvRows> TakeHeader(std::string_view text, CsvRows rows,
                                   const SourceOptions& options, CsvLayout& layout) {
  if (options.read.no_header) {
    if (rows[0].cells.size() == 1 && 2 * CommonWidth(rows).second > rows.size()) {
      return BadInput("the first row, ", Quote(text, rows[0]),
                      ", has one cell and the others more; if it is a title, pass --skip-lines");
    }
    NameColumns(std::vector<std::string>(rows[0].cells.size()), layout.header);
    layout.data_begin = rows[0].begin;
    return rows;
  }
  const bool judge = !options.read.header;
  const bool judge_top = judge && !HasRowNames(rows[0], rows.subspan(1));
  if (const size_t above = judge_top ? FindHeaderRow(rows, options) : 0; above > 0) {
    layout.notices.push_back(absl::StrCat("passed over ", Count(above, "line"),
                                          " above the header, from ", Quote(text, rows[0]),
                                          "; pass --header if that is the header"));
    rows = rows.subspan(above);
  }
  if (judge && CountExpectedNames(rows[0], options) == 0 && LooksLikeData(rows)) {
    return BadInput("the first row, ", Quote(text, rows[0]),
                    ", looks like data; pass --no-header to name the columns c1, c2, ..., or "
                    "--header if it holds their names");
  }
  std::vector<std::string> names = rows[0].cells;
  if (HasRowNames(rows[0], rows.subspan(1))) names.insert(names.begin(), "");
  NameColumns(names, layout.header);
  layout.header.names_from_first_row = true;
  layout.data_begin = rows[0].end;
  if (!judge) return rows.subspan(1);
  return SkipLabels(text, rows.subspan(1), options, layout);
}

}  // namespace hornbeam
