// The date parser of cell_text.h.
#include <algorithm>
#include <chrono>
#include <span>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "core/table/cell_text.h"

namespace hornbeam {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr size_t kShortestDate = 6;  // 1/2/24
constexpr size_t kLongestDate = 96;

constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
constexpr std::string_view kWeekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};

struct ZoneName {
  std::string_view name;
  int hours_east = 0;
};

// CST and PST are North America's, as in mail headers. IST, which three countries use, is left out.
constexpr ZoneName kZoneNames[] = {
    {"WET", 0},  {"WEST", 1},  {"BST", 1},   {"CET", 1},   {"CEST", 2},  {"MEZ", 1},   {"MESZ", 2},
    {"EET", 2},  {"EEST", 3},  {"SAST", 2},  {"MSK", 3},   {"HKT", 8},   {"SGT", 8},   {"AWST", 8},
    {"JST", 9},  {"KST", 9},   {"AEST", 10}, {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13}, {"BRT", -3},
    {"EST", -5}, {"EDT", -4},  {"CST", -6},  {"CDT", -5},  {"MST", -7},  {"MDT", -6},  {"PST", -8},
    {"PDT", -7}, {"AKST", -9}, {"AKDT", -8}, {"HST", -10}};

struct Field {
  int value = 0;
  int digits = 0;
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  char next() const { return done() ? '\0' : rest_[0]; }

  std::string_view rest() const { return rest_; }

  bool Take(char c) {
    if (done() || rest_[0] != c) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool Take(std::string_view word) {
    // The first letter settles most calls, and is cheap to compare.
    if ((next() | 0x20) != (word[0] | 0x20) || !absl::StartsWithIgnoreCase(rest_, word))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void Skip(std::string_view marks) {
    while (!done() && std::ranges::count(marks, rest_[0]) > 0) rest_.remove_prefix(1);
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

// With no day to go by, a month is told from a code such as 4711-02 by its year.
Readings<Instant> FirstOfMonth(Field year, int month) {
  return OneReading(year.value >= 1900 && year.value < 2100 ? Midnight(year, month, 1)
                                                            : std::nullopt);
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
  if (first.digits == 4 && scanner.done()) return FirstOfMonth(first, month);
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

  const Field second = scanner.TakeField(4);
  if (scanner.done() && mark != '.') {
    if (first.digits == 4 && second.digits == 2) return FirstOfMonth(first, second.value);
    if (first.digits <= 2) return FirstOfMonth(second, first.value);
  }
  if (second.digits > 2 || !scanner.Take(mark)) return {};
  if (first.digits == 4)
    return OneReading(Midnight(first, second.value, scanner.TakeField(2).value));
  const Field year = scanner.TakeField(4);
  const bool like_a_version = mark == '.' && year.digits == 2 && first.digits + second.digits < 4;
  if (first.digits > 2 || like_a_version) return {};
  return {{Midnight(year, second.value, first.value), Midnight(year, first.value, second.value)}};
}

// For CET or Europe/Paris. The second kind comes from the system's time zone database.
std::optional<int64_t> OffsetOfName(std::string_view name, int64_t local_seconds) {
  const auto* known = std::ranges::find(kZoneNames, name, &ZoneName::name);
  if (known != std::end(kZoneNames)) return known->hours_east * 3600;
  // The name becomes a path, which must stay inside the database.
  const auto in_name = [](char c) { return absl::ascii_isalpha(c) || absl::StrContains("/_-", c); };
  absl::TimeZone zone;
  if (!absl::ascii_isupper(name[0]) || !absl::StrContains(name, '/') ||
      !std::ranges::all_of(name, in_name) || !absl::LoadTimeZone(name, &zone))
    return {};
  return local_seconds - absl::ToUnixSeconds(zone.At(absl::CivilSecond(1970) + local_seconds).pre);
}

// The seconds east of Greenwich that Z, UTC, +02, +0200, +02:00 or a zone's name stands for.
std::optional<int64_t> OffsetOf(std::string_view zone, int64_t local_seconds) {
  Scanner scanner(zone);
  if (zone.empty() || zone == "Z" || zone.starts_with("Z[")) return 0;
  if ((scanner.Take("UTC") || scanner.Take("GMT")) && scanner.done()) return 0;
  const bool west = scanner.Take('-');
  if (!west && !scanner.Take('+')) return OffsetOfName(zone, local_seconds);
  const Field hours = scanner.TakeField(2);
  scanner.Take(':');
  const Field minutes = scanner.TakeField(2);
  if (hours.digits == 0 || hours.value > 23 || minutes.value > 59) return {};
  // Go, Java and JavaScript name the zone as well.
  scanner.Skip(" ");
  if (!scanner.done() && !absl::ascii_isupper(scanner.next()) &&
      !absl::StrContains("([", scanner.next()))
    return {};
  return (west ? -1 : 1) * (hours.value * 3600 + minutes.value * 60);
}

// The time from midnight.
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
  scanner.Skip(" ");
  if (minute.digits != 2 || second.digits != 2) return {};
  if (hour.value > 24 || minute.value > 59 || second.value > 60) return {};
  return Instant{hour.value * 3600 + minute.value * 60 + second.value, nanos.value};
}

Readings<Instant> ParseDateThenTime(std::string_view text) {
  Scanner scanner(text);
  Readings<Instant> readings = TakeDate(scanner);
  if (scanner.done() || !readings.any()) return readings;
  // SAS writes 31JAN24:10:30:00, but in Jan 31 10:30:00 the 10 is not a year.
  const std::string_view date = text.substr(0, text.size() - scanner.rest().size());
  if (absl::ascii_isdigit(scanner.next()) || (scanner.Take(':') && absl::StrContains(date, ' ')))
    return {};
  scanner.Skip("T ,");
  scanner.Take("at ");
  const std::optional<Instant> time = TakeTime(scanner);
  if (!time) return {};
  for (std::optional<Instant>& reading : readings.under) {
    if (!reading) continue;
    const int64_t local = reading->seconds + time->seconds;
    const std::optional<int64_t> offset = OffsetOf(scanner.rest(), local);
    if (!offset) return {};
    reading = Instant{local - *offset, time->nanos};
  }
  return readings;
}

// C and Java put the year last: Wed Jan 31 10:30:00 CET 2024.
Readings<Instant> ParseYearLast(std::string_view text) {
  const size_t year = text.size() - 5;
  if (text[year] != ' ' || !absl::ascii_isdigit(text.back())) return {};
  const size_t time = text.rfind(' ', text.find(':'));
  if (time >= year) return {};
  return ParseDateThenTime(
      absl::StrCat(text.substr(0, time), text.substr(year), text.substr(time, year - time)));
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
  const Readings<Instant> readings = ParseDateThenTime(text);
  return readings.any() ? readings : ParseYearLast(text);
}

bool LooksLikeDate(std::string_view text) {
  if (text.size() < kShortestDate || text.size() > kLongestDate / 2 || LooksLikeMonth(text))
    return false;
  int years = 0, months = 0, short_numbers = 0, other_words = 0;
  for (Scanner scanner(text); !scanner.done();) {
    const Field field = scanner.TakeField(9);
    const bool is_year = field.digits == 4 && field.value >= 1900 && field.value < 2100;
    if (field.digits > 2 && !is_year && short_numbers < 3) return false;
    years += is_year;
    short_numbers += field.digits == 1 || field.digits == 2;
    if (field.digits > 0) continue;
    if (scanner.TakeName(kMonths) != 0) {
      ++months;
    } else {
      const std::string_view rest = scanner.rest();
      const size_t letters = std::ranges::find_if_not(rest, absl::ascii_isalpha) - rest.begin();
      other_words += letters > 2;
      scanner.Take(rest.substr(0, std::max<size_t>(letters, 1)));
    }
  }
  // An unknown month follows its day, so 2010 Mazda 3 is a product.
  if (months == 0 && other_words > 0 && short_numbers == 1 &&
      Scanner(text).TakeField(4).digits == 4)
    return false;
  const bool leads = absl::ascii_isdigit(text[0]) || months > 0;
  return leads && years + months > 0 && short_numbers > 0 && other_words <= 1;
}

bool LooksLikeMonth(std::string_view text) {
  Scanner scanner(text);
  const int first = scanner.TakeField(4).digits;
  if (!scanner.Take('-') && !scanner.Take('/')) return false;
  const int second = scanner.TakeField(4).digits;
  return scanner.done() && std::max(first, second) == 4 && std::min(first, second) == 2;
}

}  // namespace hornbeam
