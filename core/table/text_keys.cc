#include "core/table/text_keys.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/table/cell_text.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

// Text that is not UTF-8 stays as it is.
std::string Normalize(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(mapped), size);
}

}  // namespace

bool IsAscii(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isascii); }

std::string LookKey(std::string_view text) {
  if (IsAscii(text)) return std::string(text);
  return absl::StrReplaceAll(Normalize(text, UTF8PROC_COMPOSE),
                             {{"\u00a0", " "}, {"\u202f", " "}, {"\u200b", ""}});
}

std::string FoldCase(std::string_view text) {
  if (IsAscii(text)) return absl::AsciiStrToLower(text);
  return Normalize(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

std::string ValueKey(std::string_view text) {
  if (const std::optional<bool> boolean = ParseBoolean(text)) return *boolean ? "1" : "0";
  if (const NumberText number = ParseNumberText(text); number.any() && number.unit.empty()) {
    if (number.first().whole) return absl::StrCat(number.first().integer);
    // Codes too long for 64 bits would collide once rounded.
    if (std::abs(number.first().value) < kMaxExactInteger)
      return FormatNumber(number.first().value);
  }
  if (const Readings<Instant> date = ParseDateText(text); date.any() && !date.ambiguous()) {
    // No folded text has a capital.
    return absl::StrCat("T", date.first().seconds, ".", date.first().nanos);
  }
  return FoldCase(text);
}

}  // namespace hornbeam
