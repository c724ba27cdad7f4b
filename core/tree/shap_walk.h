// TreeSHAP's walk over one tree for one block of rows, in the symbols of tree_shap.h.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/row_masks.h"
#include "core/tree/tree_index.h"
#include "core/util/headroom.h"

namespace hornbeam {

// What every block of rows needs to know about a tree.
struct ShapTree {
  ShapTree(const v1::Schema& schema, const v1::Tree& tree, Headroom headroom);

  TreeIndex index;
  // Shrinks a regression's leaf values, and so its Shapley values.
  Headroom headroom;
  // For each node, bit (class % 64) of each class below it. A subtree without the class adds 0.
  std::vector<uint64_t> classes_below;
  // A quadrature rule on [0, 1] that is exact for this tree.
  std::vector<double> points, weights;
};

// Up to kMaskRows rows that are explained for the same class.
struct ShapBlock {
  int label = 0;
  std::vector<uint32_t> rows;
  // For each feature; filled in when a split first needs it.
  std::vector<RowMasks> masks;
  // For each feature, kMaskRows sums.
  std::vector<double> contributions;
};

// Adds the tree's Shapley values to `block.contributions`.
void AddShapValues(const ShapTree& tree, std::span<const Column> features, ShapBlock& block);

}  // namespace hornbeam
