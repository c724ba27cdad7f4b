// What a row must be like to reach a node, in the user's names and values.
//
// Numbers print as the shortest text that reads back exactly, so a printed condition and the tree
// agree on every value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/tree/tree_index.h"

namespace hornbeam {

// The values of one column that pass one or more tests.
struct Condition {
  using Bound = std::variant<double, int64_t>;

  uint32_t column = 0;
  // Ordered columns: `above` < value <= `at_most`.
  std::optional<Bound> above, at_most;
  // Categories: these levels or, if `excludes`, every other value, unseen ones too.
  std::vector<uint32_t> levels;
  bool excludes = true;
  bool passes_missing = true;
  // Training had missing values at one of the tests.
  bool saw_missing = false;

  // Keeps what also passes `other`, which tests the same column.
  void Narrow(const Condition& other);
};

// The test between a node and its parent. Requires a node other than the root.
Condition BranchCondition(const TreeIndex& tree, uint32_t node);

inline constexpr size_t kAllLevels = std::numeric_limits<size_t>::max();

// Such as "20 < age <= 35 or missing" and "city not in {Oslo, Rome}". Missing values are mentioned
// where training had some. Lists are cut after `most_levels`. The text is not escaped.
std::string ConditionText(const v1::Schema& schema, const Condition& condition,
                          size_t most_levels = kAllLevels);

// Calls visit(node, conditions) in preorder for each leaf, and for each split at `most_depth`. The
// conditions are one for each column on the way, in order of first use.
void ForEachRule(const TreeIndex& tree, uint32_t most_depth,
                 absl::FunctionRef<void(uint32_t, std::span<const Condition>)> visit);

// The same conditions for one node.
std::vector<Condition> RuleOf(const TreeIndex& tree, uint32_t node);

// The conditions joined by "and"; "always" if there are none.
std::string RuleText(const v1::Schema& schema, std::span<const Condition> conditions,
                     size_t most_levels = kAllLevels);

// The nodes after the root on the way to `node`.
std::vector<uint32_t> PathTo(const TreeIndex& tree, uint32_t node);

}  // namespace hornbeam
