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

using Node = CompiledTree::Node;

// This many walks advance together, so that none waits for memory alone.
constexpr size_t kWalks = 256;
// Every tree passes over a block of rows in turn. Long blocks keep the tree in cache.
constexpr size_t kMaxBlockRows = 1 << 15;
constexpr size_t kMaxBlockKeys = 1 << 21;

// One row on its way down one tree.
struct Walk {
  const Node* node;
  // Where the row's keys start.
  uint32_t keys;
  uint32_t id;
};

uint32_t ListedBranch(const CompiledTree::Turn* turns, uint32_t key) {
  const std::span listed(turns + 1, turns->key);
  const auto found = std::ranges::lower_bound(listed, key, {}, &CompiledTree::Turn::key);
  return found != listed.end() && found->key == key ? found->branch : turns->branch;
}

// Takes every walk a level down at a time, dropping those that have arrived, and sets leaves[id].
template <bool kCategories>
void WalkToLeaves(Walk* walks, size_t count, const uint32_t* keys, const Node** leaves) {
  while (count > 0) {
    Walk* kept = walks;
    for (const Walk walk : std::span(walks, count)) {
      const Node node = *walk.node;
      const uint32_t key = keys[walk.keys + node.column];
      uint32_t branch = key - node.range.first < node.range.count ? 1 : 0;
      if constexpr (kCategories) {
        // Other kinds of node read a byte of themselves and ignore it.
        const size_t is_bitmap = node.kind() == CompiledTree::kBitmap ? 1 : 0;
        const std::array<const uint8_t*, 2> places = {reinterpret_cast<const uint8_t*>(walk.node),
                                                      node.bitmap};
        const uint32_t bit = places[is_bitmap][(key / 8) & -is_bitmap] >> (key % 8);
        branch ^= (branch ^ bit) & is_bitmap;
        if (node.kind() == CompiledTree::kListed) [[unlikely]]
          branch = ListedBranch(node.turns, key);
      }
      leaves[walk.id] = walk.node;
      *kept = {walk.node + node.operand() + branch, walk.keys, walk.id};
      kept += node.kind() != CompiledTree::kLeaf ? 1 : 0;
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
  void AddVotes(const Node* const* leaves, size_t rows, bool first_tree, double* sums) const;

  int classes = 0;
  bool tests_categories = false;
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
  const uint32_t missing = (category ? feature.levels : sorted.size()) + 1;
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

// `sums` has a value per class and at least two a row. Regression keeps the first tree's vote and
// half the mean distance from it, which is exact for equal votes and cannot overflow.
void ForestPredictor::Compiled::AddVotes(const Node* const* leaves, size_t rows, bool first_tree,
                                         double* sums) const {
  if (classes == 0) {
    const double share = 0.5 / trees.size();
    for (size_t i = 0; i < rows; ++i, sums += 2) {
      if (first_tree) sums[0] = leaves[i]->value;
      sums[1] += leaves[i]->value * share - sums[0] * share;
    }
  } else if (classes <= 2) {
    for (size_t i = 0; i < rows; ++i, sums += 2) {
      sums[0] += 1 - leaves[i]->value;
      sums[1] += leaves[i]->value;
    }
  } else {
    for (size_t i = 0; i < rows; ++i, sums += classes) {
      if (leaves[i]->operand() != CompiledTree::kMixed) {
        sums[leaves[i]->operand()] += 1;
        continue;
      }
      const CompiledTree::Share* entry = leaves[i]->shares;
      do sums[entry->label] += entry->share;
      while (!(entry++)->last);
    }
  }
}

void ForestPredictor::Compiled::PredictBlock(std::span<const Column> columns, size_t begin,
                                             size_t rows, double* votes) const {
  const size_t stride = features.size(), width = std::max(classes, 2);
  std::vector<uint32_t> keys(rows * stride + 1);
  for (size_t row = 0; row < rows; row += 4 * kWalks) {
    for (size_t index = 0; index < stride; ++index) {
      Encode(index, columns[index], begin + row, std::min(4 * kWalks, rows - row),
             &keys[row * stride + index]);
    }
  }
  std::vector<double> sums(rows * width);
  std::array<Walk, kWalks> walks;
  std::array<const Node*, kWalks> leaves;
  // Few rows walk several trees at once. Either way a row's votes are added in the trees' order.
  const size_t group_size = std::max<size_t>(1, kWalks / rows);
  for (size_t first = 0; first < trees.size(); first += group_size) {
    const size_t group = std::min(group_size, trees.size() - first);
    for (size_t row = 0; row < rows; row += kWalks) {
      const size_t tile = std::min(kWalks, rows - row);
      for (uint32_t t = 0, id = 0; t < group; ++t) {
        for (size_t i = 0; i < tile; ++i, ++id) {
          walks[id] = {trees[first + t].root(), static_cast<uint32_t>((row + i) * stride), id};
        }
      }
      const auto walk = tests_categories ? WalkToLeaves<true> : WalkToLeaves<false>;
      walk(walks.data(), group * tile, keys.data(), leaves.data());
      for (size_t t = 0; t < group; ++t) {
        AddVotes(&leaves[t * tile], tile, first + t == 0, &sums[row * width]);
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
  compiled->tests_categories =
      std::ranges::any_of(compiled->trees, &CompiledTree::tests_categories);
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
