// The number parsers of cell_text.h.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/table/cell_text.h"

namespace hornbeam {
namespace {

constexpr size_t kMaxUnitBytes = 10;
constexpr size_t kMaxNumberBytes = 64;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

template <typename T>
bool ParseAll(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

// `text` has no plus sign.
bool ParseInFull(std::string_view text, Number& number) {
  if (int64_t whole = 0; ParseAll(text, whole)) {
    number = Number::Whole(whole);
    return true;
  }
  double value = 0;
  if (!ParseAll(text, value) || std::isnan(value)) return false;
  number = Number::Real(value);
  return true;
}

// Takes the decimal digits at the start of `text`.
std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::ranges::find_if_not(text, IsDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

// Takes a mark that may stand between groups of digits, if one is next.
std::string_view TakeGroupMark(std::string_view& text, char decimal_mark) {
  for (const std::string_view mark : {",", ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\u2009"}) {
    if (mark[0] != decimal_mark && absl::ConsumePrefix(&text, mark)) return mark;
  }
  return {};
}

// Reads digits that may be grouped in threes, or in twos before the last three as in India.
std::optional<Number> ParseGrouped(std::string_view text, char decimal_mark, bool negative) {
  std::string plain = negative ? "-" : "";
  const std::string_view lead = TakeDigits(text);
  plain += lead;
  std::string_view first_mark;
  size_t last_group = 3;
  for (std::string_view mark; !(mark = TakeGroupMark(text, decimal_mark)).empty();) {
    if (first_mark.empty()) first_mark = mark;
    const std::string_view group = TakeDigits(text);
    last_group = group.size();
    const bool fits = last_group == 3 || (last_group == 2 && mark == ",");
    if (!fits || mark != first_mark || lead.empty() || lead.size() > 3 || lead[0] == '0') return {};
    plain += group;
  }
  if (last_group != 3) return {};
  if (!text.empty() && text[0] == decimal_mark) {
    plain += '.';
    text.remove_prefix(1);
  } else if (text.starts_with('.')) {
    return {};
  }
  plain += text;
  Number number;
  if (!ParseInFull(plain, number)) return {};
  return number;
}

bool TakeMinus(std::string_view& text) {
  return absl::ConsumePrefix(&text, "-") || absl::ConsumePrefix(&text, "\u2212");
}

bool IsUnit(std::string_view text) {
  const auto starts_unit = [](char c) {
    return absl::ascii_isalpha(c) || !absl::ascii_isascii(c) || c == '%' || c == '$';
  };
  const auto in_unit = [&](char c) { return starts_unit(c) || absl::StrContains("/.23", c); };
  return text.size() <= kMaxUnitBytes && starts_unit(text[0]) && std::ranges::all_of(text, in_unit);
}

// A cell cut into its sign, its digits with their marks, and its unit.
struct NumberParts {
  bool negative = false;
  std::string_view digits;
  std::string_view unit;
  bool unit_touches = false;
};

// The accounting format of spreadsheets writes zero as $ - or - €.
std::optional<NumberParts> CutAccountingZero(std::string_view text) {
  const bool dash = absl::ConsumePrefix(&text, "-") || absl::ConsumeSuffix(&text, "-");
  if (!dash || !IsCurrency(Trim(text))) return {};
  return NumberParts{.digits = "0", .unit = Trim(text)};
}

// Accepts -$5, $-5, ($5), 5 €, 5kg, 5 m2 and 5-.
std::optional<NumberParts> CutNumber(std::string_view text) {
  const size_t first_digit = text.find_first_of("0123456789");
  if (first_digit == std::string_view::npos) return CutAccountingZero(text);
  const bool bare_fraction = first_digit > 0 && absl::StrContains(".,", text[first_digit - 1]);
  const size_t begin = first_digit - (bare_fraction ? 1 : 0);
  const bool has_power =
      first_digit + 2 < text.size() && (text.ends_with("m2") || text.ends_with("m3"));
  const size_t end = text.find_last_of("0123456789", text.size() - 1 - has_power) + 1;
  std::string_view before = text.substr(0, begin);
  std::string_view after = text.substr(end);

  NumberParts parts = {.digits = text.substr(begin, end - begin)};
  int signs = 0;
  if (const size_t open = before.find('('); open != std::string_view::npos) {
    if (!absl::ConsumeSuffix(&after, ")")) return {};
    if (!absl::ConsumePrefix(&before, "(") && !absl::ConsumeSuffix(&before, "(")) return {};
    ++signs;
  }
  if (absl::ConsumePrefix(&before, "+") && absl::StrContains(before, '-')) return {};
  signs += TakeMinus(before) + absl::ConsumeSuffix(&before, "-") +
           absl::ConsumeSuffix(&before, "\u2212") + absl::ConsumeSuffix(&after, "-");
  parts.negative = signs == 1;

  const std::string_view currency = Trim(before);
  const std::string_view unit = Trim(after);
  if (signs > 1 || (!currency.empty() && (!unit.empty() || !IsCurrency(currency)))) return {};
  if (!unit.empty() && !IsUnit(unit)) return {};
  parts.unit = unit.empty() ? currency : unit;
  parts.unit_touches = !unit.empty() && absl::ascii_isalpha(after[0]);
  return parts;
}

}  // namespace

bool ParsePlainNumber(std::string_view text, Number& number) {
  static constexpr double kPowersOfTen[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (text.empty()) return false;
  const bool negative = text[0] == '-';
  const std::string_view digits = text.substr(negative || text[0] == '+' ? 1 : 0);
  if (digits.empty() || digits[0] == '-') return false;
  if (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1])) return false;
  if (digits.size() >= std::size(kPowersOfTen))
    return ParseInFull(negative ? text : digits, number);

  // Most cells are this short. Their digits and their power of ten are both exact doubles, so one
  // division rounds correctly.
  int64_t mantissa = 0;
  size_t at = 0;
  const auto take_digits = [&] {
    for (; at < digits.size() && IsDigit(digits[at]); ++at)
      mantissa = mantissa * 10 + (digits[at] - '0');
  };
  take_digits();
  if (at == digits.size()) {
    number = Number::Whole(negative ? -mantissa : mantissa);
    return true;
  }
  if (digits[at] == '.' && at > 0) {
    const size_t decimals = digits.size() - ++at;
    take_digits();
    if (at == digits.size()) {
      number = Number::Real(static_cast<double>(negative ? -mantissa : mantissa) /
                            kPowersOfTen[decimals]);
      return true;
    }
  }
  return ParseInFull(negative ? text : digits, number);
}

bool IsCurrency(std::string_view text) {
  static constexpr std::string_view kSigns[] = {"$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "￥"};
  static constexpr std::string_view kCodes[] = {
      "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "INR", "CNY", "SEK", "NOK",
      "DKK", "PLN", "BRL", "MXN", "ZAR", "NZD", "HKD", "SGD", "CZK", "HUF", "KRW",
      "AED", "Rs",  "Rs.", "kr",  "kr.", "Fr.", "Rp",  "zł",  "Kč"};
  const auto ends_text = [&](std::string_view sign) {
    return text.ends_with(sign) && text.size() <= sign.size() + 2;  // As in US$ and R$.
  };
  return std::ranges::any_of(kSigns, ends_text) ||
         std::ranges::find(kCodes, text) != std::end(kCodes);
}

std::string_view SingularUnit(std::string_view unit) {
  // The s in ms and km/s is a second.
  const bool plural = unit.size() > 2 && std::ranges::all_of(unit, absl::ascii_isalpha);
  return plural ? absl::StripSuffix(unit, "s") : unit;
}

std::string UnknownUnit(std::string_view text) {
  const size_t begin = text.find_first_of("0123456789");
  if (begin == std::string_view::npos) return "";
  const size_t end = text.find_last_of("0123456789") + 1;
  const NumberText number = ParseNumberText(text.substr(begin, end - begin));
  const std::string_view before = text.substr(0, begin), after = text.substr(end);
  // Only a currency comes before its number, and v1.2, iOS 17.1 and Python 3.9 are versions.
  constexpr size_t kMaxCurrencyBytes = 5;
  const std::string_view lead = Trim(before);
  if (!lead.empty() &&
      (absl::ascii_islower(lead[0]) || lead == "V" || lead.size() > kMaxCurrencyBytes))
    return "";
  const bool quantity = number.any() && (text.substr(begin, end - begin).find_first_of(".,") !=
                                             std::string_view::npos ||
                                         (before.empty() && after.starts_with(' ')));
  return quantity ? std::string(lead).append(Trim(after)) : "";
}

bool ChangesScale(std::string_view unit) {
  return unit == "%" || unit == "k" || unit == "K" || unit == "M" || unit == "B" || unit == "bn";
}

NumberText ParseNumberText(std::string_view text) {
  NumberText result;
  if (Number number; ParsePlainNumber(text, number)) {
    result.under[kDecimalPoint] = number;
    const size_t point = text.find('.');
    if (point == std::string_view::npos) result.under[kDecimalComma] = number;
    // Only 1.234 has a second reading.
    if (point == std::string_view::npos || point + 4 != text.size()) return result;
  }
  if (text.size() > kMaxNumberBytes) return result;
  const std::optional<NumberParts> parts = CutNumber(text);
  if (!parts) return result;
  result.under = {ParseGrouped(parts->digits, '.', parts->negative),
                  ParseGrouped(parts->digits, ',', parts->negative)};
  const bool only_digits = std::ranges::all_of(parts->digits, IsDigit);
  result.unit = SingularUnit(parts->unit);
  result.unit_touches = parts->unit_touches && only_digits;
  result.zero_padded = only_digits && parts->digits.size() > 1 && text[0] == '0';
  return result;
}

}  // namespace hornbeam
