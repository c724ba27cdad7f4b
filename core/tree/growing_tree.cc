#include "core/tree/growing_tree.h"

#include <utility>

namespace hornbeam {

GrowingTree::GrowingTree(const v1::Schema& schema, const Targets& targets, v1::TreeRecipe recipe)
    : recipe_(std::move(recipe)), bag_(targets, recipe_), rules_(schema, recipe_, bag_) {
  entries_.push_back({RootOf(bag_, recipe_)});
}

void GrowingTree::Split(v1::Branching test, std::span<const Node> children) {
  Entry& parent = entries_[test.node()];
  parent.first_child = entries_.size();
  std::string().swap(*test.mutable_branches());
  parent.test = std::make_unique<v1::Branching>(std::move(test));
  for (const Node& child : children) entries_.push_back({child});
}

void GrowingTree::Graft(uint32_t id, v1::GrownTree subtree) {
  entries_[id].subtree = std::make_unique<v1::GrownTree>(std::move(subtree));
}

v1::GrownTree GrowingTree::Finish() const {
  v1::GrownTree grown;
  Summarizer summarizer(bag_);
  NodeStats stats;
  for (std::vector<uint32_t> pending = {0}; !pending.empty();) {
    const Entry& entry = entries_[pending.back()];
    pending.pop_back();
    if (entry.subtree) {
      grown.MergeFrom(*entry.subtree);
    } else if (entry.test) {
      rules_.AppendSplit(*entry.test, grown);
      for (uint32_t i = entry.test->children(); i > 0; --i)
        pending.push_back(entry.first_child + i - 1);
    } else {
      summarizer.Summarize(entry.node.samples, stats);
      rules_.AppendLeaf(entry.node, stats, grown);
    }
  }
  rules_.Complete(grown);
  return grown;
}

}  // namespace hornbeam
