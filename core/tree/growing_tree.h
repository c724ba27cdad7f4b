// A tree whose nodes are split in any order: by level, best first, or in separate subtrees.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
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
  size_t leaves() const { return leaves_.size(); }
  // Requires a node that is not split.
  const Node& node(uint32_t id) const { return leaves_[entries_[id].place]; }
  bool is_split(uint32_t id) const { return entries_[id].first_child != 0; }

  // Gives the node `test.node()` these children.
  void Split(v1::Branching test, std::span<const Node> children);
  // Puts a finished subtree in a node's place. Calls for different nodes may run at once.
  void Graft(uint32_t id, v1::GrownTree subtree);

  // The tree in preorder. Nodes with neither split nor graft become leaves.
  v1::GrownTree Finish() const;

 private:
  struct Entry {
    // 0 for a leaf.
    uint32_t first_child = 0;
    // In `leaves_`, or in `test_starts_` once it is split.
    uint32_t place = 0;
  };

  v1::TreeRecipe recipe_;
  Bag bag_;
  TreeRules rules_;
  // Every worker of a spread tree holds it, with up to a leaf for each row, so it is kept small.
  std::deque<Entry> entries_;
  std::deque<Node> leaves_;
  // Encoded v1::Branchings end to end, and where each starts or the last one ends.
  std::string tests_;
  std::deque<size_t> test_starts_ = {0};
  std::mutex graft_mutex_;
  absl::flat_hash_map<uint32_t, v1::GrownTree> subtrees_;
};

}  // namespace hornbeam
