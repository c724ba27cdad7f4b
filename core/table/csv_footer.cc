// WithoutFooter of csv_layout.h.
#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/table/csv_layout.h"
#include "core/table/csv_rows.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

constexpr int kMaxFooterRows = 20;
// Sums are checked in a file of up to this size, where one false row would count the most.
constexpr size_t kMaxBytesSummed = 1 << 17;
constexpr size_t kFewestRowsSummed = 8;

struct LastRow {
  CsvRow row;
  std::string_view line;
  // Ends with a line end, if it is not empty.
  std::string_view before;
  bool follows_blank_row = false;
};

std::optional<LastRow> FindLastRow(std::string_view text, char delimiter) {
  const std::string blanks = {delimiter, ' ', '\t', '\r', '\n'};
  const size_t last = text.find_last_not_of(blanks);
  if (last == std::string_view::npos) return {};
  const size_t begin = text.find_last_of("\r\n", last) + 1;
  const std::string_view line = text.substr(begin, FirstLineSize(text.substr(begin)));
  // The last line of a quoted cell is not a row.
  if (std::ranges::count(line, '"') % 2 != 0) return {};
  std::vector<CsvRow> rows = SplitCsvRows(line, delimiter, 1);
  if (rows.empty()) return {};
  const std::string_view before = text.substr(0, begin);
  const std::string_view gap = before.substr(before.find_last_not_of(blanks) + 1);
  return LastRow{std::move(rows[0]), Trim(line), before, FirstLineSize(gap) < gap.size()};
}

bool IsTotalsLabel(std::string_view cell) {
  static constexpr std::string_view kLabels[] = {
      "total",  "totals", "grand total", "subtotal", "sum",   "summe", "gesamt",
      "totale", "totaal", "合计",        "合計",     "итого", "Итого", "total general"};
  const std::string label = absl::AsciiStrToLower(Trim(absl::StripSuffix(cell, ":")));
  return std::ranges::find(kLabels, label) != std::end(kLabels);
}

// The other figures that spreadsheets put beside a total.
bool IsSummaryLabel(std::string_view cell) {
  static constexpr std::string_view kLabels[] = {"average", "count",  "max",
                                                 "mean",    "median", "min"};
  const std::string label = absl::AsciiStrToLower(Trim(absl::StripSuffix(cell, ":")));
  return std::ranges::find(kLabels, label) != std::end(kLabels);
}

bool HasCell(std::string_view rows, std::string_view cell, char delimiter) {
  const auto is_edge = [&](char c) { return c == delimiter || c == '"' || c == '\n' || c == '\r'; };
  for (size_t at = rows.find(cell); at != std::string_view::npos; at = rows.find(cell, at + 1)) {
    const std::string_view before = rows.substr(0, at), after = rows.substr(at + cell.size());
    const size_t left = before.find_last_not_of(' '), right = after.find_first_not_of(' ');
    if ((left == std::string_view::npos || is_edge(before[left])) &&
        (right == std::string_view::npos || is_edge(after[right])))
      return true;
  }
  return false;
}

// One label that neither a row above nor the model uses, and numbers.
bool IsLabelled(const LastRow& last, const CsvLayout& layout, bool (*is_label)(std::string_view)) {
  int labels = 0, numbers = 0;
  for (const std::string& cell : last.row.cells) {
    if (IsMissingText(cell) || IsPlaceholder(cell)) continue;
    if (ParseNumberText(cell).any()) {
      ++numbers;
    } else if (is_label(cell) && !HasCell(last.before, cell, layout.delimiter) &&
               !IsKnownCategory(layout.known, cell)) {
      ++labels;
    } else {
      return false;
    }
  }
  return labels == 1 && numbers > 0;
}

// Two or more numbers, each the sum of those above it and larger than any of them.
bool SumsRowsAbove(const LastRow& last, const CsvLayout& layout) {
  const Convention mark = layout.header.decimal_hint.value_or(kDecimalPoint);
  const auto number_in = [&](const CsvRow& row, size_t column) -> std::optional<Number> {
    return column < row.cells.size() ? ParseNumberText(row.cells[column]).under[mark]
                                     : std::nullopt;
  };
  // Nearly every file is told apart by its first rows.
  const auto exceeds = [&](const std::vector<CsvRow>& rows, size_t column, double total) {
    return std::ranges::all_of(rows, [&](const CsvRow& row) {
      return number_in(row, column).value_or(Number()).value < total;
    });
  };
  const std::vector<CsvRow> first = SplitCsvRows(last.before, layout.delimiter, kFewestRowsSummed);
  std::vector<std::pair<size_t, double>> totals;
  for (size_t column = 0; column < last.row.cells.size(); ++column) {
    const std::optional<Number> total = number_in(last.row, column);
    if (!total) continue;
    if (!exceeds(first, column, total->value)) return false;
    totals.emplace_back(column, total->value);
  }
  if (first.size() < kFewestRowsSummed || totals.size() < 2) return false;
  const std::vector<CsvRow> all = SplitCsvRows(last.before, layout.delimiter, last.before.size());
  return std::ranges::all_of(totals, [&](const std::pair<size_t, double>& total) {
    double sum = 0;
    for (const CsvRow& row : all) sum += number_in(row, total.first).value_or(Number()).value;
    return std::abs(sum - total.second) <= 1e-9 * total.second;
  });
}

// A sentence alone in its row, set apart from the data or marked as a remark.
bool IsNote(const LastRow& last, size_t width, bool set_apart) {
  const std::string& text = last.row.cells[0];
  if (last.row.filled() != 1 || !absl::StrContains(text, ' ') || width < 2) return false;
  if (ParseDateText(text).any() || ParseNumberText(text).any()) return false;
  const bool marked =
      text[0] == '#' || text[0] == '(' || text[0] == '*' || absl::StrContains(text, ": ");
  return last.row.cells.size() < width ? marked || last.follows_blank_row : marked && set_apart;
}

}  // namespace

bool LooksLikeTotalsLabel(std::string_view cell) {
  return absl::EndsWithIgnoreCase(cell, " total") || (cell.size() < 16 && IsTotalsLabel(cell));
}

std::string_view WithoutFooter(std::string_view tail, bool is_all_rows, CsvLayout& layout) {
  const size_t width = layout.header.columns.size();
  // A row of averages, or a note padded to the full width, counts only under a certain footer row.
  std::string_view rest = tail;
  std::vector<std::string> doubtful;
  for (int i = 0; i < kMaxFooterRows; ++i) {
    const std::optional<LastRow> last = FindLastRow(rest, layout.delimiter);
    if (!last || Trim(last->before).empty()) break;
    const bool is_totals =
        IsLabelled(*last, layout, IsTotalsLabel) ||
        (is_all_rows && rest.size() <= kMaxBytesSummed && SumsRowsAbove(*last, layout));
    const bool is_note = IsNote(*last, width, true);
    if (!is_totals && !is_note && !IsLabelled(*last, layout, IsSummaryLabel)) break;
    doubtful.push_back(absl::StrCat("passed over ", Quoted(last->line), " at the end as ",
                                    is_note ? "a note" : "totals",
                                    "; pass --header if it is data"));
    rest = last->before;
    if (!is_totals && !IsNote(*last, width, last->follows_blank_row)) continue;
    layout.notices.insert(layout.notices.end(), doubtful.begin(), doubtful.end());
    doubtful.clear();
    tail = rest;
  }
  return tail;
}

}  // namespace hornbeam
