#include "core/table/value_format.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/civil_time.h"
#include "core/table/cell_encoder.h"
#include "core/table/cell_text.h"
#include "core/table/column_storage.h"

namespace hornbeam {
namespace {

constexpr size_t kMaxQuotedBytes = 60;

bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

struct Character {
  char32_t code = 0;
  // 0 if the text does not start with UTF-8.
  size_t bytes = 0;
};

Character FirstCharacter(std::string_view text) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > std::min<size_t>(4, text.size())) return {};
  char32_t code = lead & (0xff >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!IsContinuation(byte)) return {};
    code = code << 6 | (byte & 0x3f);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastOfLength[bytes] || code > 0x10ffff || surrogate) return {};
  return {code, bytes};
}

// C1 controls, line and paragraph separators, and the marks that reorder text.
bool DrivesTerminal(char32_t code) {
  return (code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

void AppendNumber(double value, std::string& out) {
  // People read 100000 and 0.0001 more easily than 1e+05 and 1e-04.
  const double size = std::abs(value);
  const bool fixed = size >= 1e-5 && size <= static_cast<double>(kMaxExactInteger);
  char text[32];
  const std::to_chars_result result =
      fixed ? std::to_chars(text, std::end(text), value, std::chars_format::fixed)
            : std::to_chars(text, std::end(text), value == 0 ? 0.0 : value);
  out.append(text, result.ptr);
}

std::string FormatNumber(double value) {
  std::string text;
  AppendNumber(value, text);
  return text;
}

std::string FormatTimestamp(int64_t ticks, int64_t ticks_per_second) {
  const Instant instant =
      Instant::FromTicks(ticks, std::clamp<int64_t>(ticks_per_second, 1, kNanosPerSecond));
  const absl::CivilSecond time = absl::CivilSecond(1970) + instant.seconds;
  std::string text = absl::StrFormat("%04d-%02d-%02d", time.year(), time.month(), time.day());
  if (time == absl::CivilDay(time) && instant.nanos == 0) return text;
  absl::StrAppendFormat(&text, " %02d:%02d:%02d", time.hour(), time.minute(), time.second());
  if (instant.nanos == 0) return text;
  absl::StrAppendFormat(&text, ".%09d", instant.nanos);
  return text.substr(0, text.find_last_not_of('0') + 1);
}

std::string FormatInteger(const v1::ColumnSpec& spec, int64_t value) {
  if (spec.type() == v1::COLUMN_TYPE_TIMESTAMP)
    return FormatTimestamp(value, spec.ticks_per_second());
  if (spec.type() != v1::COLUMN_TYPE_CATEGORY) return absl::StrCat(value);
  return value >= 0 && value < spec.levels_size() ? spec.levels(static_cast<int>(value)) : "unseen";
}

std::string FormatValue(const v1::ColumnSpec& spec, const Column& column, size_t row) {
  if (column.missing(row)) return "missing";
  return HasFloatingStorage(column) ? FormatNumber(column.number(row))
                                    : FormatInteger(spec, column.integer(row));
}

absl::StatusOr<Column> ParseValue(const v1::ColumnSpec& spec, std::string_view text) {
  text = Trim(text);
  CellFindings findings;
  return CellEncoder(spec, {}).Encode(PieceFromText({&text, 1}, PieceForm::kText, Points::kOpen),
                                      {}, findings);
}

std::string TerminalSafe(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    if (code == '\n' || code == '\r' || code == '\t') {
      safe += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (bytes == 0 || code < ' ' || code == 0x7f) {
      absl::StrAppendFormat(&safe, "\\x%02x", static_cast<uint8_t>(text[0]));
    } else if (DrivesTerminal(code)) {
      absl::StrAppendFormat(&safe, "\\u%04x", static_cast<uint32_t>(code));
    } else {
      safe += text.substr(0, bytes);
    }
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return safe;
}

std::string Quoted(std::string_view text) {
  if (text.size() <= kMaxQuotedBytes) return absl::StrCat("\"", TerminalSafe(text), "\"");
  size_t end = kMaxQuotedBytes;
  while (end > 0 && IsContinuation(text[end])) --end;
  return absl::StrCat("\"", TerminalSafe(text.substr(0, end)), "...\"");
}

std::string Count(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int at = static_cast<int>(text.size()) - 3; at > (count < 0 ? 1 : 0); at -= 3) {
    text.insert(at, ",");
  }
  return text;
}

std::string Count(int64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return absl::StrCat("1 ", singular);
  if (plural.empty()) return absl::StrCat(Count(count), " ", singular, "s");
  return absl::StrCat(Count(count), " ", plural);
}

}  // namespace hornbeam
