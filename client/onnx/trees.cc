#include "client/onnx/trees.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "absl/functional/function_ref.h"
#include "client/onnx/columns.h"
#include "core/table/table.h"
#include "core/tree/tree_index.h"

namespace hornbeam {
namespace {

using LeafValue = absl::FunctionRef<double(const TreeIndex& tree, uint32_t leaf)>;

bool IsWhole(const v1::ColumnSpec& spec) {
  return spec.type() == v1::COLUMN_TYPE_INTEGER || spec.type() == v1::COLUMN_TYPE_TIMESTAMP;
}

// How many of `thresholds`, which ascend, lie below each value: a binary search, unrolled. An
// ensemble compares doubles, which cannot tell all 64-bit integers apart but can their ranks.
Value Rank(Graph& graph, const Value& integers, std::vector<int64_t> thresholds) {
  thresholds.resize(std::bit_ceil(thresholds.size() + 2), std::numeric_limits<int64_t>::max());
  const Value table = graph.Constant(thresholds);
  Value rank = graph.Integer(0);
  for (int64_t step = thresholds.size() / 2; step > 0; step /= 2) {
    const Value probe = graph.Op("Add", {rank, graph.Integer(step - 1)});
    const Value above = graph.Op("Greater", {integers, graph.Op("Gather", {table, probe})});
    rank = graph.Op("Where", {above, graph.Op("Add", {rank, graph.Integer(step)}), rank});
  }
  return WithMissing(graph, integers, graph.Cast<double>(rank));
}

// One TreeEnsemble operation. Its nodes have two branches, so a split on a category becomes a
// chain with one set for each child but the larger, which takes whatever is left.
class Ensemble {
 public:
  explicit Ensemble(const v1::Model& model)
      : model_(model), thresholds_(model.schema().features_size()) {
    for (const v1::Tree& tree : model.trees()) {
      const auto* threshold = tree.integer_threshold().data();
      for (const uint32_t column : tree.column()) {
        if (IsWhole(model.schema().features(column))) thresholds_[column].push_back(*threshold++);
      }
    }
    for (std::vector<int64_t>& list : thresholds_) {
      std::ranges::sort(list);
      list.erase(std::ranges::unique(list).begin(), list.end());
    }
  }

  // The value of the leaf that each row reaches: [rows, trees], or their sum as [rows, 1].
  Value Build(Graph& graph, std::span<const Value> columns, bool summed, LeafValue value) {
    for (int i = 0; i < model_.trees_size(); ++i) {
      AddTree(TreeIndex(model_.schema(), model_.trees(i)), value);
      leaf_targets_.resize(leaf_values_.size(), summed ? 0 : i);
    }
    std::vector<Value> numbers(columns.begin(), columns.end());
    for (size_t i = 0; i < numbers.size(); ++i) {
      const v1::ColumnSpec& spec = model_.schema().features(i);
      if (IsWhole(spec)) numbers[i] = Rank(graph, columns[i], thresholds_[i]);
      if (spec.type() == v1::COLUMN_TYPE_CATEGORY) numbers[i] = graph.Cast<double>(columns[i]);
    }
    Graph::Node node = graph.MlOp("TreeEnsemble", {graph.SideBySide(numbers)});
    if (!members_.empty()) node.With("membership_values", Tensor(members_));
    return node.With("n_targets", summed ? 1 : model_.trees_size())
        .With("tree_roots", roots_)
        .With("nodes_featureids", columns_)
        .With("nodes_modes", Tensor(modes_))
        .With("nodes_splits", Tensor(splits_))
        .With("nodes_missing_value_tracks_true", missing_is_true_)
        .With("nodes_truenodeids", true_.ids)
        .With("nodes_trueleafs", true_.is_leaf)
        .With("nodes_falsenodeids", false_.ids)
        .With("nodes_falseleafs", false_.is_leaf)
        .With("leaf_targetids", leaf_targets_)
        .With("leaf_weights", Tensor(leaf_values_));
  }

 private:
  enum Mode : uint8_t { kAtMost = 0, kMember = 6 };

  // Where each test's branch leads.
  struct Side {
    std::vector<int64_t> ids;
    std::vector<int64_t> is_leaf;
  };

  // A part of the tree that is still to be written, and the branch that leads to it.
  struct Pending {
    uint32_t node = 0;
    // Of a split on a category, the first child that has no test yet.
    uint32_t branch = 0;
    Side* side = nullptr;
    size_t test = 0;
  };

  size_t AddTest(uint32_t column, Mode mode, double split, bool missing_is_true) {
    columns_.push_back(column);
    modes_.push_back(mode);
    splits_.push_back(split);
    missing_is_true_.push_back(missing_is_true ? 1 : 0);
    for (Side* side : {&true_, &false_}) {
      side->ids.emplace_back();
      side->is_leaf.emplace_back();
    }
    return columns_.size() - 1;
  }

  size_t AddThreshold(const TreeIndex& tree, uint32_t node) {
    const std::vector<int64_t>& list = thresholds_[tree.column(node)];
    const double split =
        IsWhole(tree.spec(node))
            ? std::ranges::lower_bound(list, tree.integer_threshold(node)) - list.begin()
            : tree.threshold(node);
    return AddTest(tree.column(node), kAtMost, split, tree.missing_branch(node) == 0);
  }

  size_t AddSet(const TreeIndex& tree, uint32_t node, uint32_t branch) {
    for (const uint32_t level : tree.levels(node, branch)) members_.push_back(LevelCode(level));
    if (tree.missing_branch(node) == branch) members_.push_back(MissingCode(tree.spec(node)));
    members_.push_back(NAN);
    return AddTest(tree.column(node), kMember, 0, false);
  }

  // Moves `part` on to the next child that needs a set, or down to the larger child if none does.
  static void SkipToTest(const TreeIndex& tree, Pending& part) {
    while (!tree.is_leaf(part.node) && tree.spec(part.node).type() == v1::COLUMN_TYPE_CATEGORY) {
      const uint32_t node = part.node, branch = part.branch, larger = tree.larger_branch(node);
      if (branch == tree.children(node).size()) {
        part.node = tree.children(node)[larger];
        part.branch = 0;
      } else if (branch == larger ||
                 (tree.levels(node, branch).empty() && tree.missing_branch(node) != branch)) {
        ++part.branch;
      } else {
        return;
      }
    }
  }

  void LeadToLeaf(Side& side, size_t test, double value) {
    side.ids[test] = leaf_values_.size();
    side.is_leaf[test] = 1;
    leaf_values_.push_back(value);
  }

  // In preorder with the true branch first, the one order in which all runtimes read the sets.
  void AddTree(const TreeIndex& tree, LeafValue value) {
    const size_t root = roots_.emplace_back(columns_.size());
    for (std::vector<Pending> stack(1); !stack.empty();) {
      Pending part = stack.back();
      stack.pop_back();
      SkipToTest(tree, part);
      if (tree.is_leaf(part.node)) {
        if (part.side == nullptr) {  // A root must be a test.
          part = {part.node, 0, &false_, AddTest(0, kAtMost, 0, false)};
          LeadToLeaf(true_, part.test, value(tree, part.node));
        }
        LeadToLeaf(*part.side, part.test, value(tree, part.node));
        continue;
      }
      const bool category = tree.spec(part.node).type() == v1::COLUMN_TYPE_CATEGORY;
      const size_t test =
          category ? AddSet(tree, part.node, part.branch) : AddThreshold(tree, part.node);
      if (part.side != nullptr) part.side->ids[part.test] = test;
      const std::span<const uint32_t> children = tree.children(part.node);
      stack.push_back(category ? Pending{part.node, part.branch + 1, &false_, test}
                               : Pending{children[1], 0, &false_, test});
      stack.push_back({children[part.branch], 0, &true_, test});
    }
    // onnxruntime takes a root whose branches have one id for a leaf, though one be a test.
    while (true_.ids[root] == false_.ids[root]) {
      Side& side = true_.is_leaf[root] != 0 ? true_ : false_;
      LeadToLeaf(side, root, leaf_values_[side.ids[root]]);
    }
  }

  const v1::Model& model_;
  // For each integer or timestamp column, its thresholds in all trees, ascending.
  std::vector<std::vector<int64_t>> thresholds_;
  std::vector<int64_t> roots_;
  // For each test.
  std::vector<int64_t> columns_;
  std::vector<uint8_t> modes_;
  std::vector<double> splits_;
  std::vector<int64_t> missing_is_true_;
  Side true_, false_;
  // The sets' codes, with NaN after each set.
  std::vector<double> members_;
  // For each leaf.
  std::vector<int64_t> leaf_targets_;
  std::vector<double> leaf_values_;
};

// A leaf of an ensemble holds one number. Instead of copying every tree for each class, it holds
// its vote's row in a table. Votes are then added as ForestPredictor adds them, so ties stay ties.
Value AddClassVotes(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  const int classes = ClassCount(model.schema());
  std::map<std::vector<double>, int64_t> rows;
  std::vector<double> table;
  const auto row_of = [&](const TreeIndex& tree, uint32_t leaf) {
    std::vector<double> vote = tree.Vote(leaf);
    if (classes == 2) vote[0] = 1 - vote[1];
    const auto [entry, added] = rows.try_emplace(vote, rows.size());
    if (added) table.insert(table.end(), vote.begin(), vote.end());
    return static_cast<double>(entry->second);
  };
  const Value reached =
      graph.Cast<int64_t>(Ensemble(model).Build(graph, columns, /*summed=*/false, row_of));
  const Value votes = graph.Constant(table, {std::ssize(rows), classes});
  Value sum;
  for (int tree = 0; tree < model.trees_size(); ++tree) {
    const Value vote = graph.Op("Gather", {votes, graph.Flat(graph.Columns(reached, {tree}))});
    sum = tree == 0 ? vote : graph.Op("Add", {sum, vote});
  }
  return graph.Op("Div", {sum, graph.Number(model.trees_size())});
}

}  // namespace

Value AddTreeVotes(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  if (ClassCount(model.schema()) > 0) return AddClassVotes(graph, model, columns);
  return Ensemble(model).Build(
      graph, columns, /*summed=*/true,
      [&](const TreeIndex& tree, uint32_t leaf) { return tree.mean(leaf) / model.trees_size(); });
}

Value AddGate(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  const Value decides = Ensemble(model).Build(
      graph, columns, /*summed=*/true, [&](const TreeIndex& tree, uint32_t leaf) {
        return model.gate().leaves(tree.leaves_before(leaf)).decides() ? 1.0 : 0.0;
      });
  return graph.Op("Greater", {decides, graph.Number(0)});
}

}  // namespace hornbeam
