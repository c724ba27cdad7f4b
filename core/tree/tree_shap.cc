#include "core/tree/tree_shap.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/table/table.h"
#include "core/tree/shap_walk.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

int MostColumnsOnAPath(const TreeIndex& tree) {
  std::vector<uint32_t> uses(tree.schema().features_size()), path;
  int distinct = 0, most = 0;
  for (uint32_t node = 0; node < tree.size(); ++node) {
    if (tree.is_leaf(node)) continue;
    for (; path.size() > tree.depth(node); path.pop_back()) distinct -= --uses[path.back()] == 0;
    path.push_back(tree.column(node));
    distinct += uses[path.back()]++ == 0;
    most = std::max(most, distinct);
  }
  return most;
}

// The Legendre polynomial of degree n at x, and its slope.
std::pair<double, double> Legendre(int n, double x) {
  double before = 1, value = x;
  for (int k = 2; k <= n; ++k) {
    before = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * before) / k);
  }
  return {value, n * (x * value - before) / (x * x - 1)};
}

std::vector<ShapBlock> MakeBlocks(std::span<const int> walked_labels, size_t features) {
  std::vector<uint32_t> order(walked_labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t row) { return walked_labels[row]; });
  std::vector<ShapBlock> blocks;
  for (const uint32_t row : order) {
    if (blocks.empty() || blocks.back().label != walked_labels[row] ||
        blocks.back().rows.size() == kMaskRows) {
      blocks.push_back({.label = walked_labels[row],
                        .masks = std::vector<RowMasks>(features),
                        .contributions = std::vector<double>(features * kMaskRows)});
    }
    blocks.back().rows.push_back(row);
  }
  return blocks;
}

}  // namespace

ShapTree::ShapTree(const v1::Schema& schema, const v1::Tree& tree, Headroom headroom)
    : index(schema, tree),
      headroom(headroom),
      classes_below(index.size(), ClassCount(schema) == 0) {
  for (uint32_t node = index.size(); node-- > 0;) {
    if (index.is_leaf(node) && ClassCount(schema) > 0) {
      for (const uint32_t label : index.class_entries(node).classes) {
        classes_below[node] |= uint64_t{1} << (label % 64);
      }
    }
    classes_below[index.parent(node)] |= classes_below[node];
  }
  // The points are the roots of a Legendre polynomial, found by Newton's method.
  constexpr int kNewtonSteps = 6;
  const int count = (MostColumnsOnAPath(index) + 1) / 2;
  for (int k = 0; k < count; ++k) {
    double x = std::cos(std::numbers::pi * (k + 0.75) / (count + 0.5));
    for (int step = 0; step < kNewtonSteps; ++step) {
      const auto [value, slope] = Legendre(count, x);
      x -= value / slope;
    }
    const double slope = Legendre(count, x).second;
    points.push_back((1 + x) / 2);
    weights.push_back(1 / ((1 - x * x) * slope * slope));
  }
}

ShapValues TreeShap(const v1::Schema& schema, std::span<const v1::Tree* const> trees,
                    std::span<const Column> features, std::span<const int> labels,
                    absl::FunctionRef<void()> tree_done) {
  std::vector<int> walked(labels.begin(), labels.end());
  // With two classes, one's values are the other's negated, and the rarer is in fewer subtrees.
  if (ClassCount(schema) == 2) {
    std::ranges::fill(walked, 1 - WinningClass(TreeIndex(schema, *trees.front()).Vote(0)));
  }
  std::vector<ShapBlock> blocks = MakeBlocks(walked, features.size());
  ShapValues values = {std::vector<double>(std::max(ClassCount(schema), 1)),
                       std::vector<double>(labels.size() * features.size())};
  Headroom headroom;
  for (const v1::Tree* stored : trees) {
    for (const double mean : stored->mean()) headroom.Cover(mean);
  }
  for (const v1::Tree* stored : trees) {
    const ShapTree tree(schema, *stored, headroom);
    const std::vector<double> vote = tree.index.Vote(0);
    for (size_t i = 0; i < vote.size(); ++i) {
      values.baseline[i] += headroom.Shrink(vote[i]) / trees.size();
    }
    ParallelFor(blocks.size(), [&](size_t i) { AddShapValues(tree, features, blocks[i]); });
    tree_done();
  }
  for (double& vote : values.baseline) vote = headroom.Restore(vote);
  for (const ShapBlock& block : blocks) {
    for (size_t i = 0; i < block.rows.size(); ++i) {
      const size_t row = block.rows[i];
      const double divisor = (labels[row] == block.label ? 1.0 : -1.0) * trees.size();
      for (size_t column = 0; column < features.size(); ++column) {
        // Adding zero turns -0 into 0.
        values.contributions[row * features.size() + column] =
            headroom.Restore(block.contributions[column * kMaskRows + i] / divisor) + 0.0;
      }
    }
  }
  return values;
}

}  // namespace hornbeam
