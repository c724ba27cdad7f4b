// Deals a table's training and validation rows into the blocks of a schedule.
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/net/recipe.h"
#include "core/table/row_split.h"

namespace hornbeam {

// The recipe must have been made from `split`, and must outlive the dealer.
class Dealer {
 public:
  Dealer(const Recipe& recipe, RowSplit split);

  v1::NetworkGroup Group(int group) const;

 private:
  const Recipe& recipe_;
  // Shuffled.
  RowSplit split_;
};

// The name that a group is published under.
inline std::string GroupName(std::string_view recipe, int group) {
  return absl::StrCat(recipe, "/", group);
}

}  // namespace hornbeam
