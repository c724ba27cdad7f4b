// The date parser of cell_text.h.
#include <algorithm>
#include <chrono>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/table/cell_text.h"

namespace hornbeam {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr size_t kShortestDate = 6;  // 1/2/24
constexpr size_t kLongestDate = 64;

constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
constexpr std::string_view kWeekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};

struct Field {
  int value = 0;
  int digits = 0;
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  char next() const { return done() ? '\0' : rest_[0]; }

  bool Take(char c) {
    if (done() || rest_[0] != c) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool Take(std::string_view word) {
    if (!absl::StartsWithIgnoreCase(rest_, word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void Skip(std::string_view marks) {
    while (!done() && absl::StrContains(marks, rest_[0])) rest_.remove_prefix(1);
  }
  Field TakeField(int max_digits) {
    Field field;
    for (; field.digits < max_digits && absl::ascii_isdigit(next()); ++field.digits) {
      field.value = field.value * 10 + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return field;
  }
  // Takes one of `names`, or three or more of its first letters. Counts from 1; 0 if none is next.
  int TakeName(std::span<const std::string_view> names) {
    const auto is_letter = [](char c) { return absl::ascii_isalpha(c); };
    const std::string_view word =
        rest_.substr(0, std::ranges::find_if_not(rest_, is_letter) - rest_.begin());
    for (size_t i = 0; word.size() >= 3 && i < names.size(); ++i) {
      if (absl::StartsWithIgnoreCase(names[i], word) && Take(word)) return static_cast<int>(i) + 1;
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

// Two-digit years follow POSIX: 69 is 1969 and 68 is 2068.
std::optional<Instant> Midnight(Field year, int month, int day) {
  if (year.digits != 2 && year.digits != 4) return {};
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
  const auto date = std::chrono::year(year.value) / month / day;
  if (!date.ok()) return {};
  return Instant{std::chrono::sys_days(date).time_since_epoch().count() * kSecondsPerDay};
}

Readings<Instant> OneReading(std::optional<Instant> instant) { return {{instant, instant}}; }

void SkipOrdinal(Scanner& scanner) {
  for (const std::string_view suffix : {"st", "nd", "rd", "th"}) {
    if (scanner.Take(suffix)) return;
  }
}

// Nov 11, 2007 and Nov-2007.

Readings<Instant> TakeMonthNameFirst(Scanner& scanner) {
  const int month = scanner.TakeName(kMonths);
  scanner.Skip(" .-/");
  const Field day = scanner.TakeField(4);
  if (day.digits == 4) return OneReading(Midnight(day, month, 1));
  SkipOrdinal(scanner);
  if (month == 0 || day.digits > 2) return {};
  scanner.Skip(" ,-/");
  return OneReading(Midnight(scanner.TakeField(4), month, day.value));
}

// What follows the first number in 11 Nov 2007, 11-Nov-07, 11NOV2007 and 2007-Nov-11.
Readings<Instant> TakeMonthNameSecond(Scanner& scanner, Field first) {
  SkipOrdinal(scanner);
  scanner.Skip(" .-/");
  const int month = scanner.TakeName(kMonths);
  scanner.Skip(" .,-/");
  if (first.digits == 4) return OneReading(Midnight(first, month, scanner.TakeField(2).value));
  if (first.digits > 2) return {};
  return OneReading(Midnight(scanner.TakeField(4), month, first.value));
}

Readings<Instant> TakeDate(Scanner& scanner) {
  if (!absl::ascii_isdigit(scanner.next()) && scanner.TakeName(kWeekdays) != 0) scanner.Skip(" ,");
  if (!absl::ascii_isdigit(scanner.next())) return TakeMonthNameFirst(scanner);
  const Field first = scanner.TakeField(4);
  const char mark = scanner.next();
  const bool marked = (mark == '-' || mark == '/' || mark == '.') && scanner.Take(mark);
  if (!marked || !absl::ascii_isdigit(scanner.next())) return TakeMonthNameSecond(scanner, first);

  const Field second = scanner.TakeField(2);
  if (!scanner.Take(mark)) return {};
  if (first.digits == 4)
    return OneReading(Midnight(first, second.value, scanner.TakeField(2).value));
  const Field year = scanner.TakeField(4);
  const bool like_a_version = mark == '.' && year.digits == 2 && first.digits + second.digits < 4;
  if (first.digits > 2 || like_a_version) return {};
  return {{Midnight(year, second.value, first.value), Midnight(year, first.value, second.value)}};
}

// Takes Z, UTC, +02, +0200 or +02:00, if any, and returns its seconds east of Greenwich.
std::optional<int64_t> TakeOffset(Scanner& scanner) {
  scanner.Skip(" ");
  if (scanner.done() || scanner.Take('Z')) return 0;
  if ((scanner.Take("UTC") || scanner.Take("GMT")) && scanner.done()) return 0;
  const bool west = scanner.Take('-');
  if (!west && !scanner.Take('+')) return {};
  const Field hours = scanner.TakeField(2);
  scanner.Take(':');
  const Field minutes = scanner.TakeField(2);
  if (hours.digits == 0 || hours.value > 23 || minutes.value > 59) return {};
  return (west ? -1 : 1) * (hours.value * 3600 + minutes.value * 60);
}

// The time from midnight UTC.
std::optional<Instant> TakeTime(Scanner& scanner) {
  Field hour = scanner.TakeField(2);
  if (hour.digits == 0 || !scanner.Take(':')) return {};
  const Field minute = scanner.TakeField(2);
  const Field second = scanner.Take(':') ? scanner.TakeField(2) : Field{0, 2};
  Field nanos = scanner.Take('.') || scanner.Take(',') ? scanner.TakeField(9) : Field{0, 9};
  for (; nanos.digits < 9; ++nanos.digits) nanos.value *= 10;
  scanner.Skip(" ");
  if (!scanner.done()) {
    scanner.Take("\u202f");
    if (const bool pm = scanner.Take("pm"); pm || scanner.Take("am")) {
      if (hour.value > 12) return {};
      hour.value = hour.value % 12 + (pm ? 12 : 0);
    }
  }
  const std::optional<int64_t> offset = TakeOffset(scanner);
  if (!offset || minute.digits != 2 || second.digits != 2) return {};
  if (hour.value > 24 || minute.value > 59 || second.value > 60) return {};
  return Instant{hour.value * 3600 + minute.value * 60 + second.value - *offset, nanos.value};
}

}  // namespace

Instant Instant::FromTicks(int64_t ticks, int64_t ticks_per_second) {
  const int64_t rest = ticks % ticks_per_second;
  const int64_t borrow = rest < 0 ? 1 : 0;
  return {ticks / ticks_per_second - borrow,
          (rest + borrow * ticks_per_second) * (kNanosPerSecond / ticks_per_second)};
}

std::optional<int64_t> Instant::Ticks(int64_t ticks_per_second) const {
  const __int128_t ticks = static_cast<__int128_t>(seconds) * ticks_per_second +
                           (nanos * ticks_per_second + kNanosPerSecond - 1) / kNanosPerSecond;
  if (ticks != static_cast<int64_t>(ticks)) return {};
  return static_cast<int64_t>(ticks);
}

int64_t Instant::Resolution() const {
  if (nanos == 0) return 1;
  if (nanos % 1'000'000 == 0) return 1'000;
  return nanos % 1'000 == 0 ? 1'000'000 : kNanosPerSecond;
}

Readings<Instant> ParseDateText(std::string_view text) {
  if (text.size() < kShortestDate || text.size() > kLongestDate) return {};
  Scanner scanner(text);
  Readings<Instant> readings = TakeDate(scanner);
  if (scanner.done() || !readings.any()) return readings;
  if (absl::ascii_isdigit(scanner.next())) return {};
  scanner.Skip("T ,:");
  const std::optional<Instant> time = TakeTime(scanner);
  if (!time || !scanner.done()) return {};
  for (std::optional<Instant>& reading : readings.under) {
    if (reading) reading = Instant{reading->seconds + time->seconds, time->nanos};
  }
  return readings;
}

}  // namespace hornbeam
