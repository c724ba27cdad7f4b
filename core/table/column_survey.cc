#include "core/table/column_survey.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "core/table/column_storage.h"
#include "core/table/csv_layout.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

bool IsLarge(int64_t value) { return value > kMaxExactInteger || value < -kMaxExactInteger; }

template <typename T>
void Weigh(const Readings<T>& readings, absl::FunctionRef<CellExample()> example,
           ConventionEvidence& evidence) {
  for (const Convention convention : {0, 1}) {
    if (!evidence.proof[convention] && readings.proves(convention))
      evidence.proof[convention] = example();
  }
  if (!evidence.ambiguous && readings.ambiguous()) evidence.ambiguous = example();
}

absl::StatusOr<std::optional<Convention>> Proven(const ConventionEvidence& evidence,
                                                 std::string_view subject) {
  const auto& [first, second] = evidence.proof;
  if (first && second) {
    return BadInput(first->Describe(), " and ", second->Describe(), " disagree on ", subject,
                    "; write them one way, or name the column in --categorical");
  }
  if (first || second) return first ? 0 : 1;
  return std::nullopt;
}

}  // namespace

std::string CellExample::Describe() const { return absl::StrCat(Quoted(text), " in row ", row); }

void ColumnSurvey::Add(const Piece& piece, absl::FunctionRef<int64_t(size_t row)> row_number) {
  if (piece.kind == Piece::Kind::kNumbers) return AddNumbers(piece, row_number);
  if (piece.kind == Piece::Kind::kTimestamps) return AddTimestamps(piece);
  const std::vector<uint32_t> counts = piece.CountCodes();
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::string_view text = piece.dictionary[code];
    if (counts[code] == 0 || missing_->Contains(text)) continue;
    AddText(text, counts[code],
            [&] { return CellExample{row_number(piece.FirstRow(code)), std::string(text)}; });
  }
}

void ColumnSurvey::AddNumbers(const Piece& piece,
                              absl::FunctionRef<int64_t(size_t row)> row_number) {
  const Column& values = piece.values;
  numbers += static_cast<int64_t>(piece.rows()) - CountMissing(values);
  has_fraction |= HasFloatingStorage(values);
  values.Visit([&]<typename T>(std::span<const T> stored) {
    has_bare_number = has_bare_number ||
                      std::ranges::any_of(stored, [](T value) { return value > 0 || value < 0; });
    if constexpr (std::is_same_v<T, int64_t>)
      has_large_integer |= std::ranges::any_of(stored, IsLarge);
  });
  if (HasFloatingStorage(values) && !decimal_mark.proof[kDecimalPoint]) {
    for (size_t row = 0; row < piece.rows(); ++row) {
      const double value = values.number(row);
      if (!std::isfinite(value) || value == std::trunc(value)) continue;
      decimal_mark.proof[kDecimalPoint] = {row_number(row), FormatNumber(value)};
      break;
    }
  }
  for (size_t row = 0; count_typed_ && row < piece.rows() && distinct_numbers.size() < kCountLimit;
       ++row) {
    if (!values.missing(row)) distinct_numbers.insert(values.number(row));
  }
}

void ColumnSurvey::AddTimestamps(const Piece& piece) {
  dates += static_cast<int64_t>(piece.rows()) - CountMissing(piece.values);
  for (size_t row = 0; row < piece.rows() && ticks_per_second < piece.ticks_per_second; ++row) {
    const Instant instant = Instant::FromTicks(piece.values.integer(row), piece.ticks_per_second);
    ticks_per_second = std::max(ticks_per_second, instant.Resolution());
  }
}

void ColumnSurvey::AddText(std::string_view text, int64_t cells, Example example) {
  if (const NumberText number = ParseNumberText(text); number.any())
    return AddNumberText(text, number, cells, example);
  if (const Readings<Instant> date = ParseDateText(text); date.any()) {
    dates += cells;
    ticks_per_second = std::max(ticks_per_second, date.first().Resolution());
    return Weigh(date, example, day_month_order);
  }
  words += cells;
  if (LooksLikeTotalsLabel(text)) {
    if (!totals_label) totals_label = example();
    totals_labels += cells;
  }
  if (IsPlaceholder(text)) placeholders += cells;
  if (ParseBoolean(text)) booleans += cells;
  const bool is_new = distinct_words.size() < kCountLimit && distinct_words.emplace(text).second;
  if (!is_new) return;
  unknown_units.insert(UnknownUnit(text));
  words_like_dates += LooksLikeDate(text);
  has_word_like_month |= LooksLikeMonth(text);
  if (first_words.size() < kExamples) first_words.push_back(example());
}

void ColumnSurvey::AddNumberText(std::string_view text, const NumberText& number, int64_t cells,
                                 Example example) {
  numbers += cells;
  const Number& value = number.first();
  if (distinct_numbers.size() < kCountLimit) distinct_numbers.insert(value.value);
  has_fraction |= !value.whole;
  has_large_integer |= value.whole && IsLarge(value.integer);
  if (number.zero_padded && !zero_padded) zero_padded = example();
  if (number.zero_padded) zero_padded_cells += cells;
  if (!dotted_month && text.size() == 7 && text[0] == '0' && text[2] == '.' &&
      ParseDateText(absl::StrCat(text.substr(0, 2), "/", text.substr(3))).any())
    dotted_month = example();
  if (!value.whole && !overlong && IsDigitsOnly(text)) overlong = example();

  Weigh(number, example, decimal_mark);
  if (number.ambiguous() && absl::StrContains(text, ',') &&
      !absl::StrContains(decimal_mark.ambiguous->text, ',')) {
    decimal_mark.ambiguous = example();
  }
  if (const size_t mark = text.find_first_of(".,"); mark == std::string_view::npos) {
    largest_unmarked_ = std::max(largest_unmarked_, std::abs(value.value));
  } else if (number.ambiguous() && text[mark] == '.') {
    open_points_ += cells;
    open_point_logs_ += static_cast<double>(cells) * std::log(std::abs(value.value));
    has_padded_open_point_ |= text[text.find_last_of("0123456789")] == '0';
  }
  has_bare_number |= number.unit.empty() && value.value != 0;
  if (number.unit.empty()) return;
  auto unit = units.find(number.unit);
  if (unit == units.end()) {
    if (units.size() == kCountLimit) return;
    unit = units.emplace(number.unit, Unit{example()}).first;
  }
  unit->second.cells += cells;
  unit->second.touches &= number.unit_touches;
}

double ColumnSurvey::SizeOfOpenPoints() const {
  return std::exp(open_point_logs_ / static_cast<double>(open_points_));
}

bool ColumnSurvey::HasFixedDecimals() const { return open_points_ == numbers && units.empty(); }

bool ColumnSurvey::PointsLookLikeGroups() const {
  constexpr int64_t kManyCells = 10;
  return largest_unmarked_ >= 100 && largest_unmarked_ < 1000 &&
         (has_padded_open_point_ || open_points_ >= kManyCells);
}

absl::StatusOr<std::optional<Convention>> ColumnSurvey::DecimalMark(
    const ReadOptions& options, const SourceHeader& header) const {
  if (const std::optional<Convention> declared = DeclaredDecimalMark(options)) return declared;
  HB_ASSIGN_OR_RETURN(const std::optional<Convention> proven,
                      Proven(decimal_mark, "the decimal mark"));
  if (proven || !decimal_mark.ambiguous) return proven;
  if (header.decimal_hint) return header.decimal_hint;
  const std::string& text = decimal_mark.ambiguous->text;
  const bool has_comma = absl::StrContains(text, ',');
  // Dollars and pounds are not written with three decimals after a comma.
  if (has_comma ? text.starts_with('$') || text.starts_with("£") : !PointsLookLikeGroups())
    return kDecimalPoint;
  return BadInput(decimal_mark.ambiguous->Describe(),
                  " could have a thousands separator or a decimal ", has_comma ? "comma" : "point",
                  "; pass --decimal point or --decimal comma");
}

absl::StatusOr<std::optional<Convention>> ColumnSurvey::DayMonthOrder(
    const ReadOptions& options) const {
  if (const std::optional<Convention> declared = DeclaredDayMonthOrder(options)) return declared;
  HB_ASSIGN_OR_RETURN(const std::optional<Convention> proven,
                      Proven(day_month_order, "the order of day and month"));
  if (proven || !day_month_order.ambiguous) return proven;
  return BadInput(day_month_order.ambiguous->Describe(),
                  " could have the day or the month first; pass --date-order day-first or "
                  "--date-order month-first");
}

std::optional<Convention> DeclaredDecimalMark(const ReadOptions& options) {
  if (options.decimal_mark == '\0') return {};
  return options.decimal_mark == ',' ? kDecimalComma : kDecimalPoint;
}

std::optional<Convention> DeclaredDayMonthOrder(const ReadOptions& options) {
  if (options.date_order == DateOrder::kDetect) return {};
  return options.date_order == DateOrder::kDayFirst ? kDayFirst : kMonthFirst;
}

}  // namespace hornbeam
