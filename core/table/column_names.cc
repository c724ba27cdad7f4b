#include "core/table/column_names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kNamesListed = 12;

std::string LettersAndDigits(std::string_view name) {
  std::string kept = FoldCase(name);
  std::erase_if(kept, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); });
  return kept;
}

// Whether one letter added, removed or changed, or two swapped, turns `a` into `b`.
bool OneSlipApart(std::string_view a, std::string_view b) {
  if (std::min(a.size(), b.size()) < 4) return a == b;
  const size_t start = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(start);
  b.remove_prefix(start);
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  const bool swapped = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
  return swapped || (a.size() <= 1 && b.size() <= 1);
}

bool IsPositionalName(std::string_view name) {
  return name.size() > 1 && name[0] == 'c' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace

ColumnNames::ColumnNames(const SourceHeader& header) : header_(header) {
  for (int column = 0; column < std::ssize(header.columns); ++column) {
    by_folded_name_[FoldCase(header.columns[column].name)].push_back(column);
  }
}

std::vector<int> ColumnNames::Matches(std::string_view name) const {
  name = Trim(name);
  const auto found = by_folded_name_.find(FoldCase(name));
  if (found == by_folded_name_.end()) return {};
  std::vector<int> exact = found->second;
  std::erase_if(exact, [&](int column) { return header_.columns[column].name != name; });
  return exact.empty() ? found->second : exact;
}

absl::StatusOr<int> ColumnNames::Find(std::string_view name) const {
  const std::vector<int> matches = Matches(name);
  if (matches.empty()) return BadInput("no column ", Quoted(name), "; ", Advice(name));
  if (matches.size() > 1) {
    return BadInput("the name ", Quoted(name), " is repeated, in columns ", matches[0] + 1, " and ",
                    matches[1] + 1, "; rename or remove one");
  }
  return matches[0];
}

std::string ColumnNames::List() const {
  std::vector<std::string> names;
  for (const SourceColumn& column : header_.columns) {
    if (names.size() < kNamesListed) names.push_back(Quoted(column.name));
  }
  const size_t more = header_.columns.size() - names.size();
  return absl::StrCat(absl::StrJoin(names, ", "),
                      more > 0 ? absl::StrCat(" and ", more, " more") : "");
}

std::string ColumnNames::Advice(std::string_view name) const {
  if (header_.names_from_first_row && IsPositionalName(name)) {
    return "if the first row is data, pass --no-header to name the columns c1, c2, ...";
  }
  const std::string wanted = LettersAndDigits(name);
  for (const SourceColumn& column : header_.columns) {
    if (OneSlipApart(wanted, LettersAndDigits(column.name)))
      return absl::StrCat("did you mean ", Quoted(column.name), "?");
  }
  if (header_.columns.size() > 1) return absl::StrCat("the columns are ", List());
  return absl::StrCat("the only column is ", List(),
                      header_.names_from_first_row ? " (is a --delimiter needed?)" : "");
}

}  // namespace hornbeam
