// What a tree's recipe says about its nodes, and how they are written down.
#pragma once

#include "core/tree/node.h"
#include "hornbeam/v1/table.pb.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// Keeps references to its arguments.
class TreeRules {
 public:
  TreeRules(const v1::Schema& schema, const v1::TreeRecipe& recipe, const Bag& bag);

  const v1::TreeRecipe& recipe() const { return recipe_; }
  const Bag& bag() const { return bag_; }
  int columns() const { return schema_.features_size(); }
  // How many columns that are not constant a node tries.
  int columns_tried() const { return recipe_.in_forest() ? recipe_.max_features() : columns(); }

  // Whether the node is impure, and shallow and large enough to be split.
  bool MaySplit(const Node& node, const NodeStats& stats) const;
  bool IsWorthwhile(const Cut& cut, const Node& node, const NodeStats& stats) const;
  // In the root's units, to compare with other nodes'.
  double GainInTree(const Cut& cut, const Node& node) const;

  // Nodes must be appended in preorder.
  void AppendSplit(const v1::Branching& test, v1::GrownTree& grown) const;
  // What every split has. The rest of its test is for the caller to append, in the splits' order.
  static void AppendFork(const v1::Branching& test, v1::Tree& tree) {
    tree.add_children(test.children());
    tree.add_column(test.column());
    tree.add_larger_child(test.larger_child());
    tree.add_missing_child(test.missing_child());
  }
  void AppendLeaf(const Node& node, const NodeStats& stats, v1::GrownTree& grown) const;
  // Adds what belongs to the tree as a whole.
  void Complete(v1::GrownTree& grown) const;

 private:
  double RealWeight(const Sample& sample) const;
  void AppendMean(const Node& node, v1::Tree& tree) const;
  void AppendClasses(const Node& node, const NodeStats& stats, v1::Tree& tree) const;

  const v1::Schema& schema_;
  const v1::TreeRecipe& recipe_;
  const Bag& bag_;
  int32_t max_depth_;
  int64_t min_draws_;

  double min_gain_;
};

Node RootOf(Bag& bag, const v1::TreeRecipe& recipe);

}  // namespace hornbeam
