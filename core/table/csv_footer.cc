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
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int kMaxFooterRows = 20;
constexpr size_t kFewestRowsSummed = 8;
// A last row is first compared with this many above it, which clears nearly every file.
constexpr size_t kNearRows = 64;
// Where sums cannot be checked, a number this many times the largest of those rows may be one.
constexpr double kDwarfs = 20;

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

bool IsOneOf(std::string_view cell, std::initializer_list<std::string_view> labels) {
  const std::string label = absl::AsciiStrToLower(Trim(absl::StripSuffix(cell, ":")));
  return std::ranges::find(labels, label) != labels.end();
}

bool IsTotalsLabel(std::string_view cell) {
  return IsOneOf(cell, {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt",
                        "gesamtergebnis", "totale", "totaal", "合计", "合計", "итого", "Итого",
                        "total general", "total général"});
}

bool IsAverageLabel(std::string_view cell) {
  return IsOneOf(cell, {"average", "averages", "avg", "mean", "mittelwert", "moyenne"});
}

// The other figures that spreadsheets put beside a total.
bool IsSummaryLabel(std::string_view cell) {
  return IsAverageLabel(cell) || IsOneOf(cell, {"count", "max", "median", "min"});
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

// Numbers and this many labels, which neither a row above nor the model uses.
bool HasLabels(const LastRow& last, const CsvLayout& layout, int labels,
               bool (*is_label)(std::string_view)) {
  int numbers = 0;
  for (const std::string& cell : last.row.cells) {
    if (IsMissingText(cell) || IsPlaceholder(cell)) continue;
    if (ParseNumberText(cell).any()) {
      ++numbers;
    } else if (--labels < 0 || !is_label(cell) || HasCell(last.before, cell, layout.delimiter) ||
               IsKnownCategory(layout.known, cell)) {
      return false;
    }
  }
  return labels == 0 && numbers > 0;
}

// A number in the last row, and what its column holds above it.
struct Figure {
  bool Exceeds(double times) const { return largest > 0 && std::abs(value) > times * largest; }
  // The cells of a sheet are rounded as they are shown, and its sums are not.
  bool IsSum() const { return std::abs(sum - value) <= (rounded ? 1e-3 : 1e-9) * sum_of_sizes; }
  // Where signs cancel, as in a centered column, that allowance is wider than any one cell.
  bool IsClearlySum() const { return std::abs(sum - value) < 2e-3 * std::abs(value); }
  // A part of a column that has one sign cannot add up to more than the whole.
  bool MayBeSumOfMore() const {
    return std::abs(sum) < sum_of_sizes || std::abs(value) > 0.99 * sum_of_sizes;
  }
  bool IsMean() const { return count > 0 && std::abs(sum / count - value) <= last_digit * 0.51; }

  double value = 0;
  // The worth of a 1 in its last place.
  double last_digit = 1;
  double sum = 0;
  double sum_of_sizes = 0;
  double largest = 0;
  int count = 0;
  int not_zero = 0;
  bool rounded = false;
};

// The last row's numbers beside `above`, which is some of the text before it.
std::vector<Figure> Compare(const LastRow& last, std::string_view above, const CsvLayout& layout) {
  const Convention mark = layout.header.decimal_hint.value_or(kDecimalPoint);
  const std::vector<CsvRow> rows = SplitCsvRows(above, layout.delimiter, above.size());
  std::vector<Figure> figures;
  for (size_t column = 0; column < last.row.cells.size(); ++column) {
    const std::string& cell = last.row.cells[column];
    const std::optional<Number> own = ParseNumberText(cell).under[mark];
    if (!own) continue;
    Figure& figure = figures.emplace_back(own->value);
    if (const size_t at = cell.rfind(mark == kDecimalPoint ? '.' : ','); at != std::string::npos) {
      const auto decimals = std::ranges::count_if(cell.substr(at), absl::ascii_isdigit);
      figure.last_digit = std::max(std::pow(0.1, decimals), 1e-9 * std::abs(own->value));
    }
    for (const CsvRow& row : rows) {
      const std::optional<Number> number = ParseNumberText(row.cell(column)).under[mark];
      if (!number) continue;
      figure.sum += number->value;
      figure.sum_of_sizes += std::abs(number->value);
      figure.largest = std::max(figure.largest, std::abs(number->value));
      ++figure.count;
      figure.not_zero += number->value != 0;
      figure.rounded |= !number->whole;
    }
  }
  return figures;
}

// How many of the last row's numbers are `times` any in the rows just above, or merely larger in a
// short table. 0 unless half of them are.
size_t CountLarge(const LastRow& last, double times, const CsvLayout& layout) {
  size_t begin = last.before.size();
  for (size_t i = 0; i <= kNearRows && begin > 0; ++i) {
    const size_t end = last.before.find_last_not_of("\r\n", begin - 1);
    begin = end == std::string_view::npos ? 0 : last.before.find_last_of("\r\n", end) + 1;
  }
  const std::vector<Figure> figures = Compare(last, last.before.substr(begin), layout);
  const size_t large = std::ranges::count_if(
      figures, [&](const Figure& figure) { return figure.Exceeds(begin > 0 ? times : 1); });
  return 2 * large >= figures.size() ? large : 0;
}

// Whether the last row leaves a cell blank in a column that every row above fills.
bool HasNewBlank(const LastRow& last, const CsvLayout& layout) {
  const std::vector<CsvRow> rows = SplitCsvRows(last.before, layout.delimiter, last.before.size());
  for (size_t column = 0; column < last.row.cells.size(); ++column) {
    const auto is_blank = [&](const CsvRow& row) { return row.cell(column).empty(); };
    const auto has_gap = [&](const CsvRow& row) { return row.filled() > 0 && is_blank(row); };
    if (is_blank(last.row) && std::ranges::none_of(rows, has_gap)) return true;
  }
  return false;
}

// Each number is the sum of those above it, in too many rows for that to be chance.
bool SumsRowsAbove(const LastRow& last, const CsvLayout& layout) {
  const auto is_known = [&](const std::string& cell) {
    return !ParseNumberText(cell).any() && IsKnownCategory(layout.known, cell);
  };
  if (CountLarge(last, 2, layout) == 0 || std::ranges::any_of(last.row.cells, is_known))
    return false;
  const std::vector<Figure> figures = Compare(last, last.before, layout);
  if (!std::ranges::all_of(figures, &Figure::IsSum) ||
      std::ranges::none_of(figures, &Figure::IsClearlySum))
    return false;
  size_t terms = 0;
  for (const Figure& figure : figures) terms += figure.not_zero > 1 ? figure.not_zero : 0;
  // Small whole numbers often add up, so the row must also stand out from the others.
  if (figures[0].count < kFewestRowsSummed) return terms >= 3 && HasNewBlank(last, layout);
  const auto is_new_word = [&](const std::string& cell) {
    return !IsMissingText(cell) && !ParseNumberText(cell).any() &&
           !HasCell(last.before, cell, layout.delimiter);
  };
  const auto towers = [](const Figure& figure) { return figure.Exceeds(2); };
  return terms >= kFewestRowsSummed &&
         (HasNewBlank(last, layout) || std::ranges::any_of(last.row.cells, is_new_word) ||
          (figures.size() == last.row.filled() && std::ranges::any_of(figures, towers)));
}

// For a file whose rows are not all at hand: huge numbers, with at most a new word beside them.
bool MaySumRowsAbove(const LastRow& last, const CsvLayout& layout) {
  const auto is_word = [](std::string_view cell) { return !ParseDateText(cell).any(); };
  if (!HasLabels(last, layout, 0, is_word) && !HasLabels(last, layout, 1, is_word)) return false;
  const bool alone = last.row.filled() == 1 && last.row.cells.size() > 1;
  const int needed = alone ? 1 : 2;
  const auto may_be_sum = [](const Figure& figure) {
    return figure.Exceeds(1) && figure.MayBeSumOfMore();
  };
  return CountLarge(last, kDwarfs, layout) >= needed &&
         std::ranges::count_if(Compare(last, last.before, layout), may_be_sum) >= needed;
}

// Average is a category too, so its figures are checked where the rows are few.
bool AveragesRowsAbove(const LastRow& last, bool is_all_rows, const CsvLayout& layout) {
  return HasLabels(last, layout, 1, IsAverageLabel) &&
         (!is_all_rows || std::ranges::all_of(Compare(last, last.before, layout), &Figure::IsMean));
}

// What a database shell or a chat prints under a table: "(60 rows)", a rule or a code fence.
bool ClosesListing(const LastRow& last, size_t width) {
  if (last.row.filled() != 1 || (last.row.cells.size() == width && width > 1)) return false;
  const std::string_view text = absl::StripPrefix(last.row.cells[0], "(");
  const size_t digits = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  const bool bracketed = text.size() < last.row.cells[0].size();
  const bool says_rows = text.substr(digits).starts_with(" row");
  // In a table of one column, either sign alone could be a cell.
  const bool counts_rows = digits > 0 && bracketed + says_rows >= (width > 1 ? 1 : 2);
  return counts_rows || last.row.IsRule() || text == "```";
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

absl::StatusOr<std::string_view> WithoutFooter(std::string_view tail, bool is_all_rows,
                                               CsvLayout& layout) {
  const size_t width = layout.header.columns.size();
  // A row of maxima, or a note padded to the full width, counts only under a certain footer row.
  std::string_view rest = tail;
  std::vector<std::string> doubtful;
  for (int i = 0; i < kMaxFooterRows; ++i) {
    const std::optional<LastRow> last = FindLastRow(rest, layout.delimiter);
    if (!last) break;
    const bool closes = ClosesListing(*last, width);
    if (!closes && Trim(last->before).empty()) break;
    const bool is_note = closes || IsNote(*last, width, true);
    const bool is_totals = !is_note && (HasLabels(*last, layout, 1, IsTotalsLabel) ||
                                        AveragesRowsAbove(*last, is_all_rows, layout) ||
                                        (is_all_rows && SumsRowsAbove(*last, layout)));
    if (!is_totals && !is_note && !HasLabels(*last, layout, 1, IsSummaryLabel)) {
      if (is_all_rows || !MaySumRowsAbove(*last, layout)) break;
      return BadInput("the last row, ", Quoted(last->line),
                      ", looks like totals; delete it, or pass --header if it is data");
    }
    doubtful.push_back(absl::StrCat("passed over ", Quoted(last->line), " at the end as ",
                                    is_note ? "a note" : "totals",
                                    "; pass --header if it is data"));
    rest = last->before;
    if (!is_totals && !closes && !IsNote(*last, width, last->follows_blank_row)) continue;
    layout.notices.insert(layout.notices.end(), doubtful.begin(), doubtful.end());
    doubtful.clear();
    tail = rest;
  }
  return tail;
}

}  // namespace hornbeam
