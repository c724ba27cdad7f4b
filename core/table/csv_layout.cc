#include "core/table/csv_layout.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/table/csv_header.h"
#include "core/table/csv_rows.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kSampleRows = 100;
// Arrow needs a delimiter even for one column, and text does not hold this one.
constexpr char kNoDelimiter = '\x1f';

// Whether a lone first cell names a column whose cells hold the delimiter, as lists and decimal
// commas do, rather than being a title above the table that `rows` would make.
bool IsOneColumn(std::string_view text, CsvRows rows, const SourceOptions& options) {
  const auto is_split = [](const CsvRow& row) { return row.filled() > 1; };
  if (std::ranges::none_of(rows, is_split)) return false;
  if (options.read.header) return true;
  const CsvRows below = rows.subspan(1);
  const auto has_name = [&](const CsvRow& row) { return CountExpectedNames(row, options) > 0; };
  if (std::ranges::any_of(rows, has_name)) return std::ranges::none_of(below, has_name);

  const std::vector<CsvRow> lines = SplitCsvRows(text, kNoDelimiter, kSampleRows);
  const auto is_number = [](const CsvRow& line) {
    return IsMissingText(line.cells[0]) || ParseNumberText(line.cells[0]).any();
  };
  if (lines.size() > 1 && std::all_of(lines.begin() + 1, lines.end(), is_number)) return true;
  // A table is of one width, and the words of its header do not come again below it.
  const CsvRows table(std::ranges::find_if(rows, is_split), rows.end());
  if (std::ranges::any_of(table[0].cells, IsValueText) || HoldsValues(table.subspan(1), 1))
    return false;
  absl::flat_hash_set<std::string_view> names(table[0].cells.begin(), table[0].cells.end());
  names.erase("");
  const auto shares_word = [&](const CsvRow& row) {
    const auto is_name = [&](std::string_view cell) { return names.contains(cell); };
    return row.cells != table[0].cells && std::ranges::any_of(row.cells, is_name);
  };
  if (table.size() > 8 && 4 * CommonWidth(table).second < 3 * table.size()) return true;
  const std::string_view first_line = text.substr(table[0].begin, table[0].end - table[0].begin);
  // As in "Doe, Jane".
  const bool is_prose = table[0].cells.size() == 2 && absl::StrContains(first_line, ", ");
  return !LooksLikeNames(table) &&
         (is_prose || LooksLikeData(table) || std::ranges::any_of(table, shares_word));
}

// The one that cuts most rows to one width. Commas come late, as they also occur inside numbers.
char DetectDelimiter(std::string_view text, const SourceOptions& options) {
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
  const std::vector<CsvRow> rows = SplitCsvRows(text, best, kSampleRows);
  if (rows.empty() || rows[0].cells.size() > 1) return best;
  // R's write.table puts spaces between quoted names.
  const std::string_view line = text.substr(0, rows[0].end);
  if (rows[0].starts_quoted && absl::StrContains(line, "\" \"") && !absl::StrContains(line, "\"\""))
    return ' ';
  return IsOneColumn(text, rows, options) ? kNoDelimiter : best;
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

// Sets the header's hints from the separator and the columns that hold only numbers.
void FindDecimalMark(CsvRows data, CsvLayout& layout) {
  layout.header.comma_separated = layout.delimiter == ',';
  std::array<bool, 2> proven = {};
  for (size_t column = 0; column < layout.header.columns.size(); ++column) {
    if (!HoldsValues(data, column)) continue;
    for (const CsvRow& row : data) {
      const std::string_view cell = row.cell(column);
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const NumberText number = ParseNumberText(cell);
      for (const Convention mark : {kDecimalPoint, kDecimalComma})
        proven[mark] |= number.proves(mark);
    }
  }
  if (proven[kDecimalPoint] != proven[kDecimalComma]) {
    layout.header.decimal_hint = proven[kDecimalPoint] ? kDecimalPoint : kDecimalComma;
  }
}

std::string DescribeFormat(char delimiter) {
  if (delimiter == kNoDelimiter) return "CSV, with no separator";
  const std::map<char, std::string> names = {
      {',', "comma"}, {';', "semicolon"}, {'\t', "tab"}, {'|', "bar"}, {' ', "space"}};
  const auto name = names.find(delimiter);
  return absl::StrCat("CSV, ", name != names.end() ? name->second : Quoted({&delimiter, 1}),
                      "-separated");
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
                                                    : DetectDelimiter(text, options);
  layout.header.format = DescribeFormat(layout.delimiter);
  const std::vector<CsvRow> rows = SplitCsvRows(text, layout.delimiter, kSampleRows);
  if (rows.empty()) {
    if (absl::StrContains(text, '"')) return BadInput("a quote in the first row is never closed");
    return layout;
  }
  HB_ASSIGN_OR_RETURN(const CsvRows data, TakeHeader(text, rows, options, layout));
  layout.data_begin += head.size() - text.size();
  if (options.read.decimal_mark == '\0') FindDecimalMark(data, layout);
  return layout;
}

}  // namespace hornbeam
