#include "core/table/cell_text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "core/table/value_format.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

std::optional<double> Read(std::string_view text, Convention mark) {
  const std::optional<Number> number = ParseNumberText(text).under[mark];
  return number ? std::optional(number->value) : std::nullopt;
}

TEST(NumberText, ShortDecimalsRoundAsTheCLibraryDoes) {
  Random random(1);
  for (int i = 0; i < 100'000; ++i) {
    const double value = (random.Uniform() - 0.5) * std::pow(10, random.Below(12));
    const std::string text = absl::StrFormat("%.*f", random.Below(12), value);
    Number number;
    ASSERT_TRUE(ParsePlainNumber(text, number)) << text;
    ASSERT_EQ(number.value, std::strtod(text.c_str(), nullptr)) << text;
  }
}

TEST(NumberText, EveryDoubleReadsBackFromItsText) {
  Random random(2);
  for (int i = 0; i < 100'000; ++i) {
    const auto value = std::bit_cast<double>(random.Next());
    if (std::isnan(value)) continue;
    ASSERT_EQ(Read(FormatNumber(value), kDecimalPoint), value) << FormatNumber(value);
  }
  EXPECT_EQ(FormatNumber(100000), "100000");
  EXPECT_EQ(FormatNumber(1e-30), "1e-30");
  EXPECT_EQ(FormatNumber(-0.0), "0");
}

TEST(NumberText, GivesEachReading) {
  struct Case {
    std::string_view text;
    std::optional<double> with_point, with_comma;
  };
  const Case cases[] = {
      {"1,234", 1234, 1.234},
      {"1.234", 1.234, 1234},
      {"0,234", {}, 0.234},
      {"1,234.5", 1234.5, {}},
      {"1.234,5", {}, 1234.5},
      {"1 234", 1234, 1234},
      {"12,34,567", 1234567, {}},
      {"1,5", {}, 1.5},
      {"1,5E+03", {}, 1500},
      {"\u22125", -5, -5},
      {"(5)", -5, -5},
      {"5-", -5, -5},
      {"$-.5", -0.5, {}},
      {"3 km/h", 3, 3},
      {"1,2,3", {}, {}},
      {"1-2", {}, {}},
      {"0x10", {}, {}},
      {"--5", {}, {}},
      {"+-5", {}, {}},
      {"A5", {}, {}},
      {"Nan", {}, {}},
      {"192.168.1.1", {}, {}},
      {"(5", {}, {}},
      {"", {}, {}},
  };
  for (const Case& one : cases) {
    EXPECT_EQ(Read(one.text, kDecimalPoint), one.with_point) << one.text;
    EXPECT_EQ(Read(one.text, kDecimalComma), one.with_comma) << one.text;
  }
}

TEST(DateText, AgreesWithAbseilInEverySpelling) {
  Random random(3);
  const absl::TimeZone zone = absl::FixedTimeZone(-5 * 3600 - 1800);
  for (int i = 0; i < 2000; ++i) {
    const auto seconds = static_cast<int64_t>(random.Below(8'000'000'000)) - 4'000'000'000;
    for (const auto& [pattern, order] : {std::pair("%Y-%m-%dT%H:%M:%S%Ez", kDayFirst),
                                         {"%d.%m.%Y %H:%M:%S %z", kDayFirst},
                                         {"%m/%d/%Y %I:%M:%S %p %z", kMonthFirst},
                                         {"%a, %d %b %Y %H:%M:%S %z", kMonthFirst},
                                         {"%B %d, %Y %H:%M:%S GMT%z", kDayFirst}}) {
      const std::string text = absl::FormatTime(pattern, absl::FromUnixSeconds(seconds), zone);
      ASSERT_EQ(ParseDateText(text).under[order], Instant{seconds}) << text;
    }
  }
  for (const char* text :
       {"2023-02-29", "13/13/2024", "2024-01-011", "1.2.10", "Maybe 1 2024", "2024-01-01 25:00",
        "Jan 31 10:30:00", "2024-13", "2024-01-31 10:30 IST", "2024-01-31 10:30 Europe/Nowhere"}) {
    EXPECT_FALSE(ParseDateText(text).any()) << text;
  }
}

TEST(DateText, ReadsNamedZones) {
  constexpr Instant kNoon = {1'719'835'200};  // 2024-07-01 12:00 UTC
  for (const char* text :
       {"2024-07-01 08:00:00 EDT", "2024-07-01 07:00:00 EST", "2024-07-01 14:00 Europe/Paris",
        "2024-07-01T14:00+02:00[Europe/Paris]", "2024-07-01 14:00:00 +0200 CEST",
        "Mon Jul  1 14:00:00 CEST 2024", "Mon Jul 01 12:00:00 +0000 2024",
        "Mon Jul 01 2024 14:00:00 GMT+0200 (Central European Summer Time)",
        "July 1, 2024 at 5:00 AM PDT", "01JUL24:12:00:00"}) {
    EXPECT_EQ(ParseDateText(text).under[kDayFirst], kNoon) << text;
  }
  EXPECT_EQ(ParseDateText("2024-01-01 01:00 Europe/Paris").under, ParseDateText("2024-01").under);
}

TEST(DateText, EveryTimestampReadsBackFromItsText) {
  Random random(4);
  v1::ColumnSpec spec;
  spec.set_type(v1::COLUMN_TYPE_TIMESTAMP);
  for (const int64_t ticks_per_second : {1, 1'000, 1'000'000, 1'000'000'000}) {
    spec.set_ticks_per_second(ticks_per_second);
    for (int i = 0; i < 500; ++i) {
      const int64_t ticks =
          static_cast<int64_t>(random.Next()) / (kNanosPerSecond / ticks_per_second);
      const absl::StatusOr<Column> parsed = ParseValue(spec, FormatInteger(spec, ticks));
      ASSERT_TRUE(parsed.ok()) << parsed.status();
      ASSERT_EQ(parsed->integer(0), ticks);
    }
  }
  EXPECT_EQ(FormatTimestamp(-86'400'000, 1000), "1969-12-31");
  EXPECT_EQ(FormatTimestamp(-750, 1000), "1969-12-31 23:59:59.25");
}

TEST(TerminalSafe, EscapesOnlyWhatCouldDriveATerminal) {
  EXPECT_EQ(TerminalSafe("Süd 表 ✅"), "Süd 表 ✅");
  EXPECT_EQ(TerminalSafe("\x1b[2J\n\u009b\u2028\xff\xc0\x9b\xe2\x80"),
            R"(\x1b[2J\n\u009b\u2028\xff\xc0\x9b\xe2\x80)");
  EXPECT_EQ(Quoted(std::string(59, 'a') + "üü"), '"' + std::string(59, 'a') + "...\"");
}

}  // namespace
}  // namespace hornbeam
