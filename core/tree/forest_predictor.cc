#include "core/tree/forest_predictor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "core/table/table.h"
#include "core/tree/compiled_tree.h"
#include "core/tree/ordered_bits.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

using Kind = CompiledTree::Kind;
using Node = CompiledTree::Node;

// This many walks advance together, so that none waits for memory alone.
constexpr size_t kWalks = 256;
// Every tree passes over a block of rows in turn. Long blocks keep the tree in cache.
constexpr size_t kMaxBlockRows = 1 << 15;
constexpr size_t kMaxBlockKeys = 1 << 21;

// Walks take this many steps between checks for a leaf, and this many go side by side.
constexpr int kStride = 4;
constexpr size_t kAbreast = 4;

// One row on its way down one tree.
struct Walk {
  const CompiledTree* tree;
  const uint32_t* keys;
  uint32_t position;
  uint32_t id;
};

// Advances every walk a few steps at a time, dropping those that have arrived, and sets leaves[id].
// `walks` has room for kAbreast more. With kOneTree, they are all in the same tree.
template <bool kCategoryBits, bool kOneTree>
void WalkToLeaves(Walk* walks, size_t count, const Node** leaves) {
  const CompiledTree& only = *walks[0].tree;
  while (count > 0) {
    std::fill_n(walks + count, kAbreast, walks[count - 1]);
    for (Walk* group = walks; group < walks + count; group += kAbreast) {
      std::array<size_t, kAbreast> at;
#pragma GCC unroll 4
      for (size_t i = 0; i < kAbreast; ++i) at[i] = group[i].position;
#pragma GCC unroll 16
      for (size_t step = 0; step < kStride * kAbreast; ++step) {
        const size_t i = step % kAbreast;
        const CompiledTree& tree = kOneTree ? only : *group[i].tree;
        const Node& node = tree.node(at[i]);
        const uint32_t bit = (group[i].keys[node.column] + node.bias) >> (node.shift % 32);
        const uint32_t word = kCategoryBits ? tree.bits()[bit / 32] : CompiledTree::kFirstBits;
        at[i] = node.next + ((word >> (bit % 32)) & 1) * CompiledTree::kNodeStep;
      }
#pragma GCC unroll 4
      for (size_t i = 0; i < kAbreast; ++i) group[i].position = at[i];
    }
    Walk* kept = walks;
    for (Walk walk : std::span(walks, count)) {
      const Node& node = (kOneTree ? only : *walk.tree).node(walk.position);
      if (node.kind == Kind::kListed) [[unlikely]] {
        walk.position = walk.tree->ListedChild(node, walk.keys[node.column]);
      }
      leaves[walk.id] = &node;
      *kept = walk;
      kept += node.kind <= Kind::kListed ? 1 : 0;
    }
    count = kept - walks;
  }
}

}  // namespace

struct ForestPredictor::Compiled {
  struct Feature {
    v1::ColumnType type;
    uint32_t levels;
  };

  void Encode(size_t index, const Column& column, size_t begin, size_t rows, uint32_t* keys) const;
  void PredictBlock(std::span<const Column> columns, size_t begin, size_t rows,
                    double* votes) const;
  void AddVotes(const CompiledTree& tree, std::span<const Node* const> leaves, double* sums) const;

  int classes = 0;

  std::vector<Feature> features;
  std::vector<Thresholds> thresholds;
  std::vector<CompiledTree> trees;
};

// Writes one column's keys into rows of `features.size()` keys.
void ForestPredictor::Compiled::Encode(size_t index, const Column& column, size_t begin,
                                       size_t rows, uint32_t* keys) const {
  const Feature feature = features[index];
  const std::span<const uint64_t> sorted = thresholds[index];
  const bool category = feature.type == v1::COLUMN_TYPE_CATEGORY;
  const uint32_t missing = category ? feature.levels + 1 : CompiledTree::kMissingKey;
  const size_t stride = features.size();
  column.Visit([&]<typename T>(std::span<const T> values) {
    const auto key_of = [&](T value) -> uint32_t {
      if constexpr (std::is_floating_point_v<T>) {
        return std::isnan(value) ? missing : CountBelow(sorted, OrderedBits(value));
      } else {
        if (category) return std::min<uint64_t>(value, feature.levels);
        return CountBelow(sorted, feature.type == v1::COLUMN_TYPE_NUMBER
                                      ? OrderedBits(static_cast<double>(value))
                                      : OrderedBits(value));
      }
    };
    if constexpr (sizeof(T) == 1) {
      if (std::array<uint32_t, 256> table; rows > table.size()) {
        for (size_t value = 0; value < table.size(); ++value) table[value] = key_of(value);
        for (size_t i = 0; i < rows; ++i) keys[i * stride] = table[values[begin + i]];
        return;
      }
    }
    for (size_t i = 0; i < rows; ++i) keys[i * stride] = key_of(values[begin + i]);
  });
  if (const auto mask = column.missing_mask(); !mask.empty()) {
    for (size_t i = 0; i < rows; ++i)
      keys[i * stride] = mask[begin + i] != 0 ? missing : keys[i * stride];
  }
}

// `sums` has a value per class for each row. Regression keeps two: the first tree's vote, and half
// the mean distance from it, which is exact for equal votes and cannot overflow.
void ForestPredictor::Compiled::AddVotes(const CompiledTree& tree,
                                         std::span<const Node* const> leaves, double* sums) const {
  const double share = 0.5 / trees.size();
  const size_t width = classes == 0 ? 2 : classes;
  for (const Node* const leaf : leaves) {
    if (leaf->kind == Kind::kPureLeaf) {
      sums[leaf->bias] += 1;
    } else if (leaf->kind == Kind::kMeanLeaf) {
      if (&tree == trees.data()) sums[0] = tree.mean(*leaf);
      sums[1] += tree.mean(*leaf) * share - sums[0] * share;
    } else {
      for (const CompiledTree::Share* entry = tree.shares(*leaf);; ++entry) {
        sums[entry->label] += entry->share;
        if (entry->last) break;
      }
    }
    sums += width;
  }
}

void ForestPredictor::Compiled::PredictBlock(std::span<const Column> columns, size_t begin,
                                             size_t rows, double* votes) const {
  const size_t stride = features.size(), width = classes == 0 ? 2 : classes;
  std::vector<uint32_t> keys(rows * stride + 1);
  for (size_t row = 0; row < rows; row += 4 * kWalks) {
    for (size_t index = 0; index < stride; ++index) {
      Encode(index, columns[index], begin + row, std::min(4 * kWalks, rows - row),
             &keys[row * stride + index]);
    }
  }
  std::vector<double> sums(rows * width);
  std::array<Walk, kWalks + kAbreast> walks;
  std::array<const Node*, kWalks> leaves;
  // Few rows walk several trees at once. Either way a row's votes are added in the trees' order.
  const size_t group_size = std::max<size_t>(1, kWalks / rows);
  for (size_t first = 0; first < trees.size(); first += group_size) {
    const size_t group = std::min(group_size, trees.size() - first);
    for (size_t row = 0; row < rows; row += kWalks) {
      const size_t tile = std::min(kWalks, rows - row);
      for (uint32_t t = 0, id = 0; t < group; ++t) {
        for (size_t i = 0; i < tile; ++i, ++id) {
          walks[id] = {&trees[first + t], &keys[(row + i) * stride], 0, id};
        }
      }
      const auto walk = group > 1                          ? WalkToLeaves<true, false>
                        : trees[first].has_category_bits() ? WalkToLeaves<true, true>
                                                           : WalkToLeaves<false, true>;
      walk(walks.data(), group * tile, leaves.data());
      for (size_t t = 0; t < group; ++t) {
        AddVotes(trees[first + t], std::span(leaves).subspan(t * tile, tile), &sums[row * width]);
      }
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    const double* const sum = &sums[row * width];
    if (classes == 0) votes[row] = sum[0] + sum[1] + sum[1];
    for (int label = 0; label < classes; ++label)
      votes[row * classes + label] = sum[label] / trees.size();
  }
}

ForestPredictor::ForestPredictor(const v1::Schema& schema, std::span<const v1::Tree* const> trees) {
  auto compiled = std::make_unique<Compiled>();
  compiled->classes = ClassCount(schema);
  for (const v1::ColumnSpec& spec : schema.features()) {
    compiled->features.push_back({spec.type(), static_cast<uint32_t>(spec.levels_size())});
  }
  compiled->thresholds = CollectThresholds(schema, trees);
  compiled->trees.resize(trees.size());
  ParallelFor(trees.size(), [&](size_t index) {
    compiled->trees[index] = CompiledTree(schema, *trees[index], compiled->thresholds);
  });

  compiled_ = std::move(compiled);
}

ForestPredictor::~ForestPredictor() = default;

void ForestPredictor::Predict(std::span<const Column> features, std::span<double> votes) const {
  const size_t outputs = std::max(compiled_->classes, 1), rows = votes.size() / outputs;
  const size_t longest =
      std::clamp(kMaxBlockKeys / (features.size() + outputs), size_t{1}, kMaxBlockRows);
  size_t blocks = (rows + longest - 1) / longest;
  if (const size_t threads = ThreadCount(); rows >= threads * kWalks) {
    blocks = (blocks + threads - 1) / threads * threads;
  }
  ParallelFor(blocks, [&](size_t block) {
    const size_t begin = rows * block / blocks, end = rows * (block + 1) / blocks;
    if (begin < end) compiled_->PredictBlock(features, begin, end - begin, &votes[begin * outputs]);
  });
}

}  // namespace hornbeam
