// What the text of one cell can stand for: nothing, a boolean, a number or a moment in time.
//
// Some spellings have two readings: 1,234 and 01/02/2024. A parser returns every reading, and the
// rest of the column decides between them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hornbeam {

// Doubles hold every whole number up to this size.
inline constexpr int64_t kMaxExactInteger = int64_t{1} << 53;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

struct Number {
  static Number Whole(int64_t value) { return {static_cast<double>(value), value, true}; }
  static Number Real(double value) {
    constexpr auto kLimit = static_cast<double>(kMaxExactInteger);
    if (value >= -kLimit && value <= kLimit) {
      const auto whole = static_cast<int64_t>(value);
      if (static_cast<double>(whole) == value) return Whole(whole);
    }
    return {value, 0, false};
  }
  bool operator==(const Number&) const = default;

  double value = 0;
  // Exact where `whole`.
  int64_t integer = 0;
  bool whole = false;
};

// Since 1970-01-01 UTC.
struct Instant {
  static Instant FromTicks(int64_t ticks, int64_t ticks_per_second);
  // Rounded up, which keeps every test `x <= threshold`. Nothing if it is out of range.
  std::optional<int64_t> Ticks(int64_t ticks_per_second) const;
  // The coarsest of seconds, milli-, micro- and nanoseconds that holds it, in ticks per second.
  int64_t Resolution() const;
  bool operator==(const Instant&) const = default;

  int64_t seconds = 0;
  int64_t nanos = 0;
};

// Indexes Readings.
using Convention = int;
inline constexpr Convention kDecimalPoint = 0;
inline constexpr Convention kDecimalComma = 1;
inline constexpr Convention kDayFirst = 0;
inline constexpr Convention kMonthFirst = 1;

// A cell's value under each convention that allows its spelling.
template <typename T>
struct Readings {
  bool any() const { return under[0] || under[1]; }
  bool ambiguous() const { return under[0] && under[1] && *under[0] != *under[1]; }
  bool proves(Convention convention) const { return under[convention] && !under[1 - convention]; }
  // Requires any().
  const T& first() const { return under[0] ? *under[0] : *under[1]; }

  std::array<std::optional<T>, 2> under;
};

struct NumberText : Readings<Number> {
  // A currency or unit before or after the digits, in the singular.
  std::string_view unit;
  // The unit is letters that touch a whole number, as in codes like 4G and 7a.
  bool unit_touches = false;
  // Whole and written with a leading zero, as codes are.
  bool zero_padded = false;
};

// Without the spaces, tabs, line ends and no-break spaces around it.
std::string_view TrimSlowly(std::string_view text);
inline std::string_view Trim(std::string_view text) {
  const auto visible = [](char c) { return static_cast<signed char>(c) > ' '; };
  if (text.empty() || (visible(text.front()) && visible(text.back()))) return text;
  return TrimSlowly(text);
}

// The parsers below take trimmed text.

// Blank, NA, null, a spreadsheet error and the like.
bool IsMissingText(std::string_view text);
// A dash, a dot or the like, which stands for nothing among numbers but may be a category.
bool IsPlaceholder(std::string_view text);
// Digits, with or without a minus sign.
bool IsDigitsOnly(std::string_view text);
// "true" or "false" in any letter case.
std::optional<bool> ParseBoolean(std::string_view text);

// A number as a program writes it: no grouping, unit or zero padding, and a decimal point.
bool ParsePlainNumber(std::string_view text, Number& number);
// A number as a person or a spreadsheet writes it.
NumberText ParseNumberText(std::string_view text);

// Such as $, € and CHF.
bool IsCurrency(std::string_view text);
// "month" for "months", so that 1 month and 2 months are in one unit.
std::string_view SingularUnit(std::string_view unit);
// For text that ParseNumberText does not read: the words around a quantity, as in RM 12.50 and
// 12 miles per hour. Empty if it holds none, as Room 12 does not.
std::string UnknownUnit(std::string_view text);
// Such as % and k: a number with it cannot be compared with a bare one.
bool ChangesScale(std::string_view unit);

// A month or a date, with or without a time and its zone. A time with no zone is taken as UTC.
Readings<Instant> ParseDateText(std::string_view text);

// For text that ParseDateText does not read: whether a person might take it for a date, as with
// Jan-24 and 3. März 2024, and whether it has the shape of 2024-01 or 01/2024.
bool LooksLikeDate(std::string_view text);
bool LooksLikeMonth(std::string_view text);

}  // namespace hornbeam
