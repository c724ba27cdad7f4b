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
      Node& node = out_.nodes_[position];
      node = {0, 0, position * kNodeStep, 31, Kind::kSplit};
      if (children == 0) {
        CompileLeaf(node);
        continue;
      }
      node.column = tree_.column(split_);
      if (schema_.features(node.column).type() == v1::COLUMN_TYPE_CATEGORY) {
        CompileLevels(node, placed, children);
      } else {
        CompileThreshold(node, placed, thresholds[node.column]);
      }
      placed += children;
      for (uint32_t i = 1; i <= children; ++i) pending.push_back(placed - i);
      ++split_;
    }
  }

 private:
  uint32_t MissingBranch() const {
    const uint32_t learned = tree_.missing_child(split_);
    return learned != 0 ? learned - 1 : tree_.larger_child(split_);
  }

  void CompileThreshold(Node& node, uint32_t first_child, const Thresholds& thresholds) {
    constexpr int kShift = 29;
    const uint64_t threshold = threshold_reader_.Next(schema_.features(node.column).type());
    const uint32_t right_bit = MissingBranch() == 0 ? 3 : 6;
    node.bias = (right_bit << kShift) - 1 - CountBelow(thresholds, threshold);
    node.shift = kShift;
    node.next = first_child * kNodeStep;
  }

  void CompileLevels(Node& node, uint32_t first_child, uint32_t children) {
    const auto child = [&](uint32_t branch) { return (first_child + branch) * kNodeStep; };
    const uint32_t larger = tree_.larger_child(split_);
    const uint32_t missing_key = schema_.features(tree_.column(split_)).levels_size() + 1;
    exceptions_.clear();
    for (uint32_t branch = 0; branch < children; ++branch) {
      const uint32_t count = tree_.level_count(level_list_++);
      for (uint32_t i = 0; i < count && branch != larger; ++i) {
        exceptions_.push_back({tree_.levels(level_ + i), child(branch)});
      }
      level_ += count;
    }
    if (MissingBranch() != larger) exceptions_.push_back({missing_key, child(MissingBranch())});

    // Bits may take a few times the list's room, and no more.
    const size_t words = missing_key / 32 + 1, start = out_.bits_.size();
    if (children == 2 && words <= 16 + 8 * exceptions_.size() && start + words <= (1U << 27)) {
      out_.bits_.resize(start + words, larger == 1 ? ~0U : 0);
      for (const Turn& turn : exceptions_)
        out_.bits_[start + turn.key / 32] ^= 1U << (turn.key % 32);
      node = {static_cast<uint32_t>(32 * start), node.column, child(0), 0, Kind::kSplit};
      return;
    }
    std::ranges::sort(exceptions_, {}, &Turn::key);
    node.kind = Kind::kListed;
    node.bias = out_.turns_.size();
    out_.turns_.push_back({static_cast<uint32_t>(exceptions_.size()), child(larger)});
    out_.turns_.insert(out_.turns_.end(), exceptions_.begin(), exceptions_.end());
  }

  void CompileLeaf(Node& node) {
    if (ClassCount(schema_) == 0) {
      node.kind = Kind::kMeanLeaf;
      node.bias = leaf_++;
      return;
    }
    const uint32_t count = tree_.class_count(leaf_++);
    const std::span<const uint32_t> labels(tree_.classes().data() + entry_, count);
    const std::span<const uint64_t> weights(tree_.weight().data() + entry_, count);
    entry_ += count;
    node.kind = count == 1 ? Kind::kPureLeaf : Kind::kMixedLeaf;
    node.bias = count == 1 ? labels[0] : out_.shares_.size();
    const auto total = static_cast<double>(std::reduce(weights.begin(), weights.end()));
    for (uint32_t i = 0; i < count && count > 1; ++i) {
      out_.shares_.push_back({labels[i], i + 1 == count, weights[i] / total});
    }
  }

  const v1::Schema& schema_;
  const v1::Tree& tree_;
  CompiledTree& out_;
  ThresholdReader threshold_reader_;
  // Positions in the tree's arrays.
  int split_ = 0, level_list_ = 0, level_ = 0, leaf_ = 0, entry_ = 0;
  std::vector<Turn> exceptions_;
};

CompiledTree::CompiledTree(const v1::Schema& schema, const v1::Tree& tree,
                           std::span<const Thresholds> thresholds)
    : means_(tree.mean().begin(), tree.mean().end()) {
  Compiler(schema, tree, *this).Run(thresholds);
}

uint32_t CompiledTree::ListedChild(const Node& node, uint32_t key) const {
  const Turn& head = turns_[node.bias];
  const std::span listed(&head + 1, head.key);
  const auto found = std::ranges::lower_bound(listed, key, {}, &Turn::key);
  return found != listed.end() && found->key == key ? found->node : head.node;
}

}  // namespace hornbeam
