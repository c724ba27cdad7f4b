#include "core/table/cell_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace hornbeam {
namespace {

// In any language they are capitals between # and ! or ?, all but the one for "not available".
bool IsSpreadsheetError(std::string_view text) {
  static constexpr std::string_view kNotAvailable[] = {"#N/A", "#NV", "#N/D", "#N/B", "#Н/Д"};
  if (std::ranges::find(kNotAvailable, text) != std::end(kNotAvailable)) return true;
  return text.size() >= 5 && text.size() <= 16 && (text.ends_with('!') || text.ends_with('?')) &&
         std::ranges::none_of(text, [](char c) { return absl::ascii_islower(c) || c == ' '; });
}

}  // namespace

std::string_view TrimSlowly(std::string_view text) {
  // No-break, narrow no-break, ideographic and zero-width spaces, and the byte order mark that
  // joining two files leaves inside.
  static constexpr std::string_view kWideSpaces[] = {"\u00a0", "\u202f", "\u3000", "\u200b",
                                                     "\ufeff"};
  for (size_t before = 0; before != text.size();) {
    text = absl::StripAsciiWhitespace(text);
    before = text.size();
    if (text.empty() || (absl::ascii_isascii(text.front()) && absl::ascii_isascii(text.back())))
      break;
    for (const std::string_view space : kWideSpaces) {
      text = absl::StripSuffix(absl::StripPrefix(text, space), space);
    }
  }
  return text;
}

bool IsMissingText(std::string_view text) {
  // Letter case counts: Na is sodium and Nan a name.
  static constexpr std::string_view kSpellings[] = {"NA",  "N/A",  "n/a",  "NaN",  "nan",
                                                    "NAN", "-nan", "null", "NULL", "Null",
                                                    "?",   "<NA>", "NaT",  "\\N"};
  if (text.empty()) return true;
  if (text[0] == '#') return IsSpreadsheetError(text);
  return text.size() <= 4 && std::ranges::find(kSpellings, text) != std::end(kSpellings);
}

bool IsPlaceholder(std::string_view text) {
  static constexpr std::string_view kSpellings[] = {"-",  "--",   "---",  "\u2013", "\u2014", ".",
                                                    "..", "n.a.", "N.A.", "na",     "N/a"};
  return std::ranges::find(kSpellings, text) != std::end(kSpellings);
}

bool IsDigitsOnly(std::string_view text) {
  return text.find_first_not_of("-0123456789") == std::string_view::npos;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "true")) return true;
  if (absl::EqualsIgnoreCase(text, "false")) return false;
  return std::nullopt;
}

}  // namespace hornbeam
