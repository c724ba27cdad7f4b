// A node while its tree grows, and the split that search finds for it.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/tree/bag.h"
#include "core/tree/node_stats.h"
#include "core/tree/ranked_column.h"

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
