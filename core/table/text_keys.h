// Keys under which different spellings of one thing are equal.
#pragma once

#include <string>
#include <string_view>

namespace hornbeam {

// For texts that look the same: an accent as part of its letter or after it, a space or a no-break
// space. ASCII is its own key.
std::string LookKey(std::string_view text);

// Also for texts that differ in letter case or in the width of their letters.
std::string FoldCase(std::string_view text);

// Also for texts that mean the same number, boolean or date: 7, 007 and 7.0; TRUE and 1.
std::string ValueKey(std::string_view text);

bool IsAscii(std::string_view text);

}  // namespace hornbeam
