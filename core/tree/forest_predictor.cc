#include "core/tree/forest_predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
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
// Every tree passes over a block of rows in turn. A long block keeps the tree in cache, and a short
// one the rows.
constexpr size_t kLongBlockBytes = 8 << 20;
constexpr size_t kShortBlockBytes = 384 << 10;
constexpr size_t kMaxBlockRows = 1 << 15;
constexpr size_t kTreesBetweenCounts = 5;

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
  void Predict(std::span<const Column> columns, bool leaders_only, std::span<double> votes) const;
  size_t BlockRows() const;
  std::vector<uint32_t> EncodeBlock(std::span<const Column> columns, size_t begin,
                                    size_t rows) const;
  void PredictBlock(const std::vector<uint32_t>& keys, size_t rows, bool leaders_only,
                    double* votes) const;
  void AddVotes(const CompiledTree& tree, const Node* const* leaves, std::span<const uint32_t> rows,
                double* all_sums) const;
  void DropDecided(const double* sums, size_t trees_left, std::vector<uint32_t>& rows) const;
  // How many sums a row has.
  size_t width() const { return classes == 0 ? 2 : classes; }

  int classes = 0;
  size_t mean_nodes = 0;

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
void ForestPredictor::Compiled::AddVotes(const CompiledTree& tree, const Node* const* leaves,
                                         std::span<const uint32_t> rows, double* all_sums) const {
  const double share = 0.5 / trees.size();
  for (const size_t stride = width(); const uint32_t row : rows) {
    const Node* const leaf = *leaves++;
    double* const sums = all_sums + row * stride;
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
  }
}

void ForestPredictor::Compiled::DropDecided(const double* sums, size_t trees_left,
                                            std::vector<uint32_t>& rows) const {
  size_t kept = 0;
  for (const uint32_t row : rows) {
    double first = 0, second = 0;
    for (const double sum : std::span(sums + row * width(), width())) {
      second = std::max(second, std::min(first, sum));
      first = std::max(first, sum);
    }
    rows[kept] = row;
    // The extra quarter vote is more than rounding could ever make up.
    kept += first - second < trees_left + 0.25 ? 1 : 0;
  }
  rows.resize(kept);
}

std::vector<uint32_t> ForestPredictor::Compiled::EncodeBlock(std::span<const Column> columns,
                                                             size_t begin, size_t rows) const {
  const size_t stride = features.size();
  std::vector<uint32_t> keys(rows * stride + 1);
  for (size_t row = 0; row < rows; row += 4 * kWalks) {
    for (size_t index = 0; index < stride; ++index) {
      Encode(index, columns[index], begin + row, std::min(4 * kWalks, rows - row),
             &keys[row * stride + index]);
    }
  }
  return keys;
}

void ForestPredictor::Compiled::PredictBlock(const std::vector<uint32_t>& keys, size_t rows,
                                             bool leaders_only, double* votes) const {
  std::vector<double> sums(rows * width());
  std::vector<uint32_t> open(rows);
  std::iota(open.begin(), open.end(), 0);
  std::array<Walk, kWalks + kAbreast> walks;
  std::array<const Node*, kWalks> leaves;
  // Few rows walk several trees at once. Either way a row's votes are added in the trees' order.
  const size_t group_size = std::max<size_t>(1, kWalks / rows), stride = features.size();
  for (size_t first = 0; first < trees.size(); first += group_size) {
    if (leaders_only && 2 * first > trees.size() && first % kTreesBetweenCounts == 1) {
      DropDecided(sums.data(), trees.size() - first, open);
    }
    const size_t group = std::min(group_size, trees.size() - first);
    const auto walk = group > 1                          ? WalkToLeaves<true, false>
                      : trees[first].has_category_bits() ? WalkToLeaves<true, true>
                                                         : WalkToLeaves<false, true>;
    for (size_t begin = 0; begin < open.size(); begin += kWalks) {
      const auto tile = std::span(open).subspan(begin, std::min(kWalks, open.size() - begin));
      for (uint32_t t = 0, id = 0; t < group; ++t) {
        for (const uint32_t row : tile) {
          walks[id] = {&trees[first + t], &keys[row * stride], 0, id};
          ++id;
        }
      }
      walk(walks.data(), group * tile.size(), leaves.data());
      for (size_t t = 0; t < group; ++t)
        AddVotes(trees[first + t], &leaves[t * tile.size()], tile, sums.data());
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    const double* const sum = &sums[row * width()];
    if (classes == 0) votes[row] = sum[0] + sum[1] + sum[1];
    for (int label = 0; label < classes; ++label)
      votes[row * classes + label] = sum[label] / trees.size();
  }
}

// Short blocks pay while fetching a tree for each costs less than fetching its rows for each tree.
size_t ForestPredictor::Compiled::BlockRows() const {
  const size_t row_bytes = features.size() * sizeof(uint32_t) + width() * sizeof(double);
  const size_t bytes =
      mean_nodes * sizeof(Node) < kShortBlockBytes ? kShortBlockBytes : kLongBlockBytes;
  return std::clamp(bytes / row_bytes, std::clamp<size_t>(kLongBlockBytes / row_bytes, 1, kWalks),
                    kMaxBlockRows);
}

void ForestPredictor::Compiled::Predict(std::span<const Column> columns, bool leaders_only,
                                        std::span<double> votes) const {
  const size_t outputs = std::max(classes, 1), rows = votes.size() / outputs;
  size_t blocks = (rows + BlockRows() - 1) / BlockRows();
  if (const size_t threads = ThreadCount(); rows >= threads * kWalks) {
    blocks = (blocks + threads - 1) / threads * threads;
  }
  ParallelFor(blocks, [&](size_t block) {
    const size_t begin = rows * block / blocks, count = rows * (block + 1) / blocks - begin;
    if (count == 0) return;
    PredictBlock(EncodeBlock(columns, begin, count), count, leaders_only && classes > 0,
                 &votes[begin * outputs]);
  });
}

ForestPredictor::ForestPredictor(const v1::Schema& schema, std::span<const v1::Tree* const> trees) {
  auto compiled = std::make_unique<Compiled>();
  compiled->classes = ClassCount(schema);
  for (const v1::ColumnSpec& spec : schema.features()) {
    compiled->features.push_back({spec.type(), static_cast<uint32_t>(spec.levels_size())});
  }
  compiled->thresholds = CollectThresholds(schema, trees);
  for (const v1::Tree* tree : trees) compiled->mean_nodes += tree->children_size() / trees.size();
  compiled->trees.resize(trees.size());
  ParallelFor(trees.size(), [&](size_t index) {
    compiled->trees[index] = CompiledTree(schema, *trees[index], compiled->thresholds);
  });

  compiled_ = std::move(compiled);
}

ForestPredictor::~ForestPredictor() = default;

void ForestPredictor::Predict(std::span<const Column> features, std::span<double> votes) const {
  compiled_->Predict(features, false, votes);
}

void ForestPredictor::PredictLeaders(std::span<const Column> features,
                                     std::span<double> votes) const {
  compiled_->Predict(features, true, votes);
}

}  // namespace hornbeam
