// A tree whose nodes are split in any order: by level, best first, or in separate subtrees.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/tree/tree_rules.h"

namespace hornbeam {

// Nodes are numbered as they are made, from 0 at the root.
class GrowingTree {
 public:
  // Keeps references to `schema` and `targets`.
  GrowingTree(const v1::Schema& schema, const Targets& targets, v1::TreeRecipe recipe);
  GrowingTree(const GrowingTree&) = delete;
  GrowingTree& operator=(const GrowingTree&) = delete;

  const TreeRules& rules() const { return rules_; }
  uint32_t size() const { return entries_.size(); }
  const Node& node(uint32_t id) const { return entries_[id].node; }
  bool is_split(uint32_t id) const { return entries_[id].test != nullptr; }

  // Gives the node `test.node()` these children.
  void Split(v1::Branching test, std::span<const Node> children);
  // Puts a finished subtree in a node's place. Calls for different nodes may run at once.
  void Graft(uint32_t id, v1::GrownTree subtree);

  // The tree in preorder. Nodes with neither split nor graft become leaves.
  v1::GrownTree Finish() const;

 private:
  struct Entry {
    Node node;
    uint32_t first_child = 0;
    std::unique_ptr<v1::Branching> test;
    std::unique_ptr<v1::GrownTree> subtree;
  };

  v1::TreeRecipe recipe_;
  Bag bag_;
  TreeRules rules_;
  std::vector<Entry> entries_;
};

}  // namespace hornbeam
