#include "core/tree/compiled_tree.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/table/table.h"
#include "core/tree/ordered_bits.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

void SortDistinct(Thresholds& thresholds) {
  hwy::VQSort(thresholds.data(), thresholds.size(), hwy::SortAscending());
  thresholds.erase(std::ranges::unique(thresholds).begin(), thresholds.end());
}

// Hands out a tree's thresholds in preorder.
class ThresholdReader {
 public:
  explicit ThresholdReader(const v1::Tree& tree)
      : number_(tree.threshold().data()), integer_(tree.integer_threshold().data()) {}
  uint64_t Next(v1::ColumnType type) {
    return type == v1::COLUMN_TYPE_NUMBER ? OrderedBits(*number_++) : OrderedBits(*integer_++);
  }

 private:
  const double* number_;
  const int64_t* integer_;
};

}  // namespace

std::vector<Thresholds> CollectThresholds(const v1::Schema& schema,
                                          std::span<const v1::Tree* const> trees) {
  const size_t shares = std::min<size_t>(ThreadCount(), trees.size());
  std::vector<std::vector<Thresholds>> parts(shares,
                                             std::vector<Thresholds>(schema.features_size()));
  ParallelFor(shares, [&](size_t share) {
    for (size_t index = share; index < trees.size(); index += shares) {
      ThresholdReader reader(*trees[index]);
      for (const uint32_t column : trees[index]->column()) {
        const v1::ColumnType type = schema.features(column).type();
        if (type != v1::COLUMN_TYPE_CATEGORY) parts[share][column].push_back(reader.Next(type));
      }
    }
  });
  std::vector<Thresholds> thresholds(schema.features_size());
  ParallelFor(thresholds.size(), [&](size_t column) {
    for (std::vector<Thresholds>& part : parts) {
      const Thresholds some = std::move(part[column]);
      thresholds[column].insert(thresholds[column].end(), some.begin(), some.end());
    }
    SortDistinct(thresholds[column]);
    thresholds[column].shrink_to_fit();
  });
  return thresholds;
}

class CompiledTree::Compiler {
 public:
  Compiler(const v1::Schema& schema, const v1::Tree& tree, CompiledTree& out)
      : schema_(schema), tree_(tree), out_(out), threshold_reader_(tree) {}

  void Run(std::span<const Thresholds> thresholds) {
    out_.nodes_.resize(tree_.children_size());
    std::vector<uint32_t> pending = {0};
    uint32_t placed = 1;
    for (const uint32_t children : tree_.children()) {
      const uint32_t position = pending.back();
      pending.pop_back();
      if (children == 0) {
        CompileLeaf(position);
        continue;
      }
      Node& node = out_.nodes_[position];
      node.column = tree_.column(split_);
      const Kind kind = schema_.features(node.column).type() == v1::COLUMN_TYPE_CATEGORY
                            ? CompileLevels(position, children)
                            : CompileThreshold(node, thresholds[node.column]);
      node.link = ((placed - position) << 2) | kind;
      placed += children;
      for (uint32_t i = 1; i <= children; ++i) pending.push_back(placed - i);
      ++split_;
    }
    // The side tables have stopped growing, so their addresses are final.
    for (const auto& [position, offset] : offsets_) {
      Node& node = out_.nodes_[position];
      if (node.kind() == kBitmap) node.bitmap = &out_.bitmaps_[offset];
      if (node.kind() == kListed) node.turns = &out_.turns_[offset];
      if (node.kind() == kLeaf) node.shares = &out_.shares_[offset];
    }
  }

 private:
  uint32_t MissingBranch() const {
    const uint32_t learned = tree_.missing_child(split_);
    return learned != 0 ? learned - 1 : tree_.larger_child(split_);
  }

  Kind CompileThreshold(Node& node, const Thresholds& thresholds) {
    const uint64_t threshold = threshold_reader_.Next(schema_.features(node.column).type());
    const uint32_t first = CountBelow(thresholds, threshold) + 1;
    node.range = {first, static_cast<uint32_t>(thresholds.size()) + 1 - first + MissingBranch()};
    return kRange;
  }

  Kind CompileLevels(uint32_t position, uint32_t children) {
    const uint32_t larger = tree_.larger_child(split_);
    const uint32_t missing_key = schema_.features(tree_.column(split_)).levels_size() + 1;
    exceptions_.clear();
    for (uint32_t branch = 0; branch < children; ++branch) {
      const uint32_t count = tree_.level_count(level_list_++);
      for (uint32_t i = 0; i < count && branch != larger; ++i) {
        exceptions_.push_back({tree_.levels(level_ + i), branch});
      }
      level_ += count;
    }
    if (MissingBranch() != larger) exceptions_.push_back({missing_key, MissingBranch()});

    // A bitmap may take a few times the list's room, and no more.
    const size_t bytes = missing_key / 8 + 1;
    if (children == 2 && bytes <= 64 + 32 * exceptions_.size()) {
      const size_t offset = out_.bitmaps_.size();
      offsets_.emplace_back(position, offset);
      out_.bitmaps_.resize(offset + bytes, larger == 1 ? 0xff : 0);
      for (const Turn& turn : exceptions_)
        out_.bitmaps_[offset + turn.key / 8] ^= 1 << (turn.key % 8);
      return kBitmap;
    }
    std::ranges::sort(exceptions_, {}, &Turn::key);
    offsets_.emplace_back(position, out_.turns_.size());
    out_.turns_.push_back({static_cast<uint32_t>(exceptions_.size()), larger});
    out_.turns_.insert(out_.turns_.end(), exceptions_.begin(), exceptions_.end());
    return kListed;
  }

  void CompileLeaf(uint32_t position) {
    Node& node = out_.nodes_[position];
    node.link = kLeaf;
    if (ClassCount(schema_) == 0) {
      node.value = tree_.mean(leaf_++);
      return;
    }
    const uint32_t count = tree_.class_count(leaf_++);
    const std::span<const uint32_t> labels(tree_.classes().data() + entry_, count);
    const std::span<const uint64_t> weights(tree_.weight().data() + entry_, count);
    entry_ += count;
    const auto total = static_cast<double>(std::reduce(weights.begin(), weights.end()));
    if (ClassCount(schema_) <= 2) {
      node.value = labels.back() == 1 ? weights.back() / total : 0;
    } else if (count == 1) {
      node.value = 1;
      node.link |= labels[0] << 2;
    } else {
      node.link |= kMixed << 2;
      offsets_.emplace_back(position, out_.shares_.size());
      for (uint32_t i = 0; i < count; ++i) {
        out_.shares_.push_back({labels[i], i + 1 == count, weights[i] / total});
      }
    }
  }

  const v1::Schema& schema_;
  const v1::Tree& tree_;
  CompiledTree& out_;
  ThresholdReader threshold_reader_;
  // Positions in the tree's arrays.
  int split_ = 0, level_list_ = 0, level_ = 0, leaf_ = 0, entry_ = 0;
  std::vector<Turn> exceptions_;
  // The nodes that point into a side table, and where.
  std::vector<std::pair<uint32_t, size_t>> offsets_;
};

CompiledTree::CompiledTree(const v1::Schema& schema, const v1::Tree& tree,
                           std::span<const Thresholds> thresholds) {
  Compiler(schema, tree, *this).Run(thresholds);
}

}  // namespace hornbeam
