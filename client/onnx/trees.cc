#include "client/onnx/trees.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "client/onnx/columns.h"
#include "core/table/table.h"
#include "core/tree/tree_index.h"

namespace hornbeam {
namespace {

using LeafLabel = absl::FunctionRef<int64_t(const TreeIndex& tree, uint32_t leaf)>;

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

// One TreeEnsembleRegressor operation. Its tests have two branches, so a split on a category
// becomes a chain with a test for each level that leaves the larger child. The newer TreeEnsemble
// has sets, but onnxruntime 1.24 copies a subtree for each member and cannot load a forest.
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

  // The number that `label` gives the leaf that each row reaches, as int64 [rows, trees]. The
  // operation returns floats, so labels must be below 2^24.
  Value Build(Graph& graph, std::span<const Value> columns, LeafLabel label) {
    for (; tree_id_ < model_.trees_size(); ++tree_id_) {
      AddTree(TreeIndex(model_.schema(), model_.trees(tree_id_)), label);
    }
    std::vector<Value> numbers(columns.begin(), columns.end());
    for (size_t i = 0; i < numbers.size(); ++i) {
      const v1::ColumnSpec& spec = model_.schema().features(i);
      if (IsWhole(spec)) numbers[i] = Rank(graph, columns[i], thresholds_[i]);
      if (spec.type() == v1::COLUMN_TYPE_CATEGORY) numbers[i] = graph.Cast<double>(columns[i]);
    }
    Graph::Node node = graph.MlOp("TreeEnsembleRegressor", {graph.SideBySide(numbers)});
    // A forest's lists are large, so each is let go as soon as the graph has its copy.
    node.With("n_targets", model_.trees_size());
    node.With("nodes_treeids", std::exchange(trees_, {}));
    node.With("nodes_nodeids", std::exchange(ids_, {}));
    node.With("nodes_featureids", std::exchange(columns_, {}));
    node.With("nodes_values_as_tensor", Tensor(std::exchange(values_, {})));
    node.With("nodes_truenodeids", std::exchange(if_true_, {}));
    node.With("nodes_falsenodeids", std::exchange(if_false_, {}));
    node.With("nodes_missing_value_tracks_true", std::exchange(missing_is_true_, {}));
    node.With("target_treeids", leaf_trees_);
    node.With("target_ids", std::exchange(leaf_trees_, {}));
    node.With("target_nodeids", std::exchange(leaf_ids_, {}));
    node.With("target_weights_as_tensor", Tensor(std::exchange(leaf_labels_, {})));
    node.With("nodes_modes", std::exchange(modes_, {}));
    return graph.Cast<int64_t>(node);
  }

 private:
  struct Test {
    const char* mode = "LEAF";
    uint32_t column = 0;
    double value = 0;
    int64_t if_true = 0;
    int64_t if_false = 0;
    bool missing_is_true = false;
  };

  // A code, and the child that it leads to.
  using Link = std::pair<int64_t, uint32_t>;

  static std::vector<Link> Chain(const TreeIndex& tree, uint32_t node) {
    std::vector<Link> chain;
    if (tree.is_leaf(node) || tree.spec(node).type() != v1::COLUMN_TYPE_CATEGORY) return chain;
    for (uint32_t branch = 0; branch < tree.children(node).size(); ++branch) {
      if (branch == tree.larger_branch(node)) continue;
      const uint32_t child = tree.children(node)[branch];
      for (const uint32_t level : tree.levels(node, branch)) {
        chain.emplace_back(LevelCode(level), child);
      }
      if (tree.missing_branch(node) == branch) {
        chain.emplace_back(MissingCode(tree.spec(node)), child);
      } else if (tree.levels(node, branch).empty()) {
        chain.emplace_back(0, child);  // No value has this code, but every node needs a way in.
      }
    }
    return chain;
  }

  double Threshold(const TreeIndex& tree, uint32_t node) const {
    if (!IsWhole(tree.spec(node))) return tree.threshold(node);
    const std::vector<int64_t>& list = thresholds_[tree.column(node)];
    return std::ranges::lower_bound(list, tree.integer_threshold(node)) - list.begin();
  }

  void Add(int64_t id, const Test& test) {
    trees_.push_back(tree_id_);
    ids_.push_back(id);
    modes_.push_back(test.mode);
    columns_.push_back(test.column);
    values_.push_back(test.value);
    if_true_.push_back(test.if_true);
    if_false_.push_back(test.if_false);
    missing_is_true_.push_back(test.missing_is_true ? 1 : 0);
  }

  void AddTree(const TreeIndex& tree, LeafLabel label) {
    // A node's tests have the ids from first[node] up to first[node + 1].
    std::vector<int64_t> first(tree.size() + 1);
    for (uint32_t node = 0; node < tree.size(); ++node) {
      first[node + 1] = first[node] + std::max<size_t>(Chain(tree, node).size(), 1);
    }
    for (uint32_t node = 0; node < tree.size(); ++node) {
      const std::span<const uint32_t> children = tree.children(node);
      int64_t id = first[node];
      if (tree.is_leaf(node)) {
        Add(id, {});
        leaf_trees_.push_back(tree_id_);
        leaf_ids_.push_back(id);
        leaf_labels_.push_back(label(tree, node));
      } else if (tree.spec(node).type() != v1::COLUMN_TYPE_CATEGORY) {
        Add(id, {"BRANCH_LEQ", tree.column(node), Threshold(tree, node), first[children[0]],
                 first[children[1]], tree.missing_branch(node) == 0});
      }
      for (const auto& [code, child] : Chain(tree, node)) {
        const bool last = id + 1 == first[node + 1];
        Add(id, {"BRANCH_EQ", tree.column(node), static_cast<double>(code), first[child],
                 last ? first[children[tree.larger_branch(node)]] : id + 1});
        ++id;
      }
    }
  }

  const v1::Model& model_;
  // For each integer or timestamp column, its thresholds in all trees, ascending.
  std::vector<std::vector<int64_t>> thresholds_;
  int tree_id_ = 0;
  // For each test and each leaf.
  std::vector<int64_t> trees_, ids_, columns_, if_true_, if_false_, missing_is_true_;
  std::vector<const char*> modes_;
  std::vector<double> values_;
  // For each leaf.
  std::vector<int64_t> leaf_trees_, leaf_ids_;
  std::vector<double> leaf_labels_;
};

}  // namespace

// The ensemble would add votes as floats, so it only finds each vote's row in a table. Class votes
// are then added as ForestPredictor adds them, and ties stay ties.
Value AddTreeVotes(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  const int classes = ClassCount(model.schema());
  absl::flat_hash_map<std::vector<double>, int64_t> rows;
  std::vector<double> table;
  const Value reached =
      Ensemble(model).Build(graph, columns, [&](const TreeIndex& tree, uint32_t leaf) {
        std::vector<double> vote = tree.Vote(leaf);
        if (classes == 0) vote[0] /= model.trees_size();  // Before adding, which could overflow.
        if (classes == 2) vote[0] = 1 - vote[1];
        const auto [entry, added] = rows.try_emplace(vote, rows.size());
        if (added) table.insert(table.end(), vote.begin(), vote.end());
        return entry->second;
      });
  const Value votes = graph.Constant(table, {std::ssize(rows), std::max(classes, 1)});
  Value sum;
  for (int tree = 0; tree < model.trees_size(); ++tree) {
    const Value vote = graph.Op("Gather", {votes, graph.Flat(graph.Columns(reached, {tree}))});
    sum = tree == 0 ? vote : graph.Op("Add", {sum, vote});
  }
  return classes == 0 ? sum : graph.Op("Div", {sum, graph.Number(model.trees_size())});
}

Value AddGate(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  const Value decides =
      Ensemble(model).Build(graph, columns, [&](const TreeIndex& tree, uint32_t leaf) {
        return model.gate().leaves(tree.leaves_before(leaf)).decides() ? 1 : 0;
      });
  return graph.Op("Equal", {decides, graph.Integer(1)});
}

}  // namespace hornbeam
