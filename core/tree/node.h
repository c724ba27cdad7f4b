// A node while its tree grows, and the split that search finds for it.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/tree/bag.h"
#include "core/tree/node_stats.h"
#include "core/tree/ranked_column.h"
#include "core/util/random.h"

namespace hornbeam {

struct Node {
  // Its ranges of the bag's arrays.
  std::span<Sample> samples;
  std::span<uint32_t> left_out;
  int32_t depth = 0;
  // Its samples' target unit is 2 to this power.
  int32_t target_exponent = 0;
  // A hash of the seed, the tree and the branches from the root. It keys the order of columns.
  uint64_t path = 0;
};

inline Node ChildOf(const Node& parent, uint32_t branch, std::span<Sample> samples,
                    std::span<uint32_t> left_out) {
  return {samples, left_out, parent.depth + 1, parent.target_exponent,
          DeriveKey(parent.path, branch)};
}

// Gives a regression node finer target units if it needs them, and says whether it did.
inline bool RefineTargets(Node& node, const Targets& targets) {
  if (!AreTargetsCoarse(node.samples)) return false;
  node.target_exponent =
      QuantizeTargets(node.samples, targets.values, targets.values[node.samples[0].row]);
  return true;
}

inline bool IsConstant(std::span<const Sample> samples, KeyView keys) {
  return keys.Visit([samples](auto key_of) {
    const uint32_t first = key_of(samples[0].row);
    size_t i = 1;
    for (; i + 4 <= samples.size(); i += 4) {
      if (((key_of(samples[i].row) ^ first) | (key_of(samples[i + 1].row) ^ first) |
           (key_of(samples[i + 2].row) ^ first) | (key_of(samples[i + 3].row) ^ first)) != 0) {
        return false;
      }
    }
    uint32_t differences = 0;
    for (; i < samples.size(); ++i) differences |= key_of(samples[i].row) ^ first;
    return differences == 0;
  });
}

// Where a test sends missing values.
inline uint32_t MissingBranch(const v1::Branching& test) {
  return test.missing_child() != 0 ? test.missing_child() - 1 : test.larger_child();
}

// People read a single tree, so its tests list the levels of the larger child too.
inline bool ListsBothSides(const v1::TreeRecipe& recipe) { return !recipe.in_forest(); }

// A way to split a node on one column.
struct Cut {
  bool found() const { return column >= 0; }
  uint32_t children(const RankedColumn& ranked) const {
    return ranked.is_category() && left_keys == 0 ? keys.size() : 2;
  }
  void Clear() {
    column = -1;
    score = -std::numeric_limits<double>::infinity();
    perfect = false;
  }

  int column = -1;
  // What columns compete on: the gain, less what many levels gain by chance, or the gain ratio.
  double score = -std::numeric_limits<double>::infinity();
  // The fall in impurity times the node's weight, in the node's units.
  double gain = 0;
  // No column can score more.
  bool perfect = false;

  // For ordered columns: keys up to this one go left.
  uint32_t last_left_key = 0;
  bool missing_left = false;

  // For categories: the keys present. The first `left_keys` go left, or with 0 each has a branch.
  std::vector<uint32_t> keys;
  uint32_t left_keys = 0;
};

}  // namespace hornbeam
