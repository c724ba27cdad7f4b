// Reads a stored tree: checks it, gives random access to its nodes and routes rows through it.
//
// Vocabulary:
//   node    a position in preorder; the root is 0 and a subtree is a range of nodes
//   branch  a child's position among its siblings
//   vote    what a node predicts: its class weights over their sum, or its mean
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/table/column.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/table.pb.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

// Checks a tree from a file or a worker. Everything else here requires a tree that has passed.
absl::Status ValidateTree(const v1::Schema& schema, const v1::Tree& tree);

// Each feature's share of the fall in impurity, averaged over the trees. The shares sum to 1, or
// are all 0 if no split lowers impurity. They are the same on every machine. Uses the thread pool.
std::vector<double> ImpurityImportances(const v1::Schema& schema,
                                        std::span<const v1::Tree* const> trees,
                                        v1::Criterion criterion);

// The position of the largest share. Ties go to the first class.
int WinningClass(std::span<const double> shares);

// The branch that a value takes at a split, and why.
struct Turn {
  enum class Reason {
    kValue,
    // The value is missing, and follows training's missing values.
    kMissing,
    // The value is missing, training had none here, and it follows the larger child.
    kMissingUnseen,
    // The category is not one of the column's levels, and follows the larger child.
    kUnseen,
    // The split lists every level that training had here, this is not one, and it does the same.
    kUnseenHere,
  };
  uint32_t branch = 0;
  Reason reason = Reason::kValue;
};

// Thread-safe. Keeps references to the schema and the tree.
class TreeIndex {
 public:
  TreeIndex(const v1::Schema& schema, const v1::Tree& tree);

  const v1::Schema& schema() const { return *schema_; }
  const v1::Tree& tree() const { return *tree_; }
  uint32_t size() const { return nodes_.size(); }
  uint32_t leaf_count() const { return tree_->rows_size(); }
  // The most tests on any path.
  uint32_t height() const { return height_; }

  bool is_leaf(uint32_t node) const { return tree_->children(node) == 0; }
  uint32_t depth(uint32_t node) const { return nodes_[node].depth; }
  // The root is its own parent.
  uint32_t parent(uint32_t node) const { return nodes_[node].parent; }
  uint32_t branch(uint32_t node) const { return nodes_[node].branch; }
  std::span<const uint32_t> children(uint32_t node) const {
    return std::span(children_).subspan(nodes_[node].first_child, tree_->children(node));
  }
  // One past the last node of the subtree.
  uint32_t end(uint32_t node) const { return nodes_[node].end; }
  // How many leaves come before the node: a leaf's position in the arrays that leaves have.
  uint32_t leaves_before(uint32_t node) const {
    return node < size() ? nodes_[node].leaves_before : leaf_count();
  }
  uint32_t leaves_below(uint32_t node) const {
    return leaves_before(end(node)) - leaves_before(node);
  }

  // These require a split, of the kind that v1::Tree names.
  uint32_t column(uint32_t node) const { return tree_->column(split(node)); }
  const v1::ColumnSpec& spec(uint32_t node) const { return schema_->features(column(node)); }
  double threshold(uint32_t node) const { return tree_->threshold(nodes_[node].test); }
  int64_t integer_threshold(uint32_t node) const {
    return tree_->integer_threshold(nodes_[node].test);
  }
  // The levels listed for a branch, ascending. The larger branch also takes all that are unlisted.
  std::span<const uint32_t> levels(uint32_t node, uint32_t branch) const;
  uint32_t larger_branch(uint32_t node) const { return tree_->larger_child(split(node)); }
  bool saw_missing(uint32_t node) const { return tree_->missing_child(split(node)) != 0; }
  uint32_t missing_branch(uint32_t node) const {
    return saw_missing(node) ? tree_->missing_child(split(node)) - 1 : larger_branch(node);
  }

  // What training saw at any node.
  uint64_t rows(uint32_t node) const { return nodes_[node].rows; }
  // In the tree's weight units.
  uint64_t units(uint32_t node) const { return nodes_[node].units; }
  double weight(uint32_t node) const { return units(node) * tree_->weight_unit(); }
  // Requires regression.
  double mean(uint32_t node) const { return nodes_[node].mean; }

  // The classes of the leaves below a node and their weights in units, leaf after leaf.
  struct ClassEntries {
    std::span<const uint32_t> classes;
    std::span<const uint64_t> units;
  };
  ClassEntries class_entries(uint32_t node) const;
  // These two add up `class_entries`, so they take time in proportion to the subtree.
  std::vector<uint64_t> ClassUnits(uint32_t node) const;
  // A share per class, or one value.
  std::vector<double> Vote(uint32_t node) const;

  // `values` is the column that the split tests.
  Turn TurnAt(uint32_t node, const Column& values, size_t row) const;
  uint32_t LeafOf(std::span<const Column> features, size_t row) const;
  // The leaf of each of the first `rows` rows. Uses the thread pool.
  std::vector<uint32_t> LeavesOf(std::span<const Column> features, size_t rows) const;

 private:
  struct Node {
    uint32_t parent = 0;
    uint32_t branch = 0;
    uint32_t depth = 0;
    uint32_t end = 0;
    uint32_t leaves_before = 0;
    // Where its children start in `children_`.
    uint32_t first_child = 0;
    // Its position in `threshold` or `integer_threshold`, or its first in `level_count`.
    uint32_t test = 0;
    // How many of `classes` come before it.
    uint32_t entries_before = 0;
    uint64_t rows = 0;
    uint64_t units = 0;
    double mean = 0;
  };

  uint32_t split(uint32_t node) const { return node - nodes_[node].leaves_before; }
  void LinkNodes();
  void SumFromLeaves();
  void IndexWideSplits();

  const v1::Schema* schema_;
  const v1::Tree* tree_;
  std::vector<Node> nodes_;
  std::vector<uint32_t> children_;
  // The running total of `level_count`, from 0.
  std::vector<uint32_t> level_starts_;
  // The branch of each (node, level) at splits with too many branches to try in turn.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> wide_branches_;
  uint32_t height_ = 0;
};

}  // namespace hornbeam
