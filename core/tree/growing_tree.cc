#include "core/tree/growing_tree.h"
#include "absl/log/check.h"

#include <utility>

namespace hornbeam {

GrowingTree::GrowingTree(const v1::Schema& schema, const Targets& targets, v1::TreeRecipe recipe)
    : recipe_(std::move(recipe)), bag_(targets, recipe_), rules_(schema, recipe_, bag_) {
  entries_.emplace_back();
  leaves_.push_back(RootOf(bag_, recipe_));
}

void GrowingTree::Split(v1::Branching test, std::span<const Node> children) {
  Entry& parent = entries_[test.node()];
  const uint32_t vacated = parent.place;
  parent = {.first_child = size(), .place = static_cast<uint32_t>(test_starts_.size() - 1)};
  test.clear_node();
  test.clear_branches();
  CHECK(test.AppendToString(&tests_));
  test_starts_.push_back(tests_.size());

  entries_.push_back({.place = vacated});
  leaves_[vacated] = children[0];
  for (const Node& child : children.subspan(1)) {
    entries_.push_back({.place = static_cast<uint32_t>(leaves_.size())});
    leaves_.push_back(child);
  }
}

void GrowingTree::Graft(uint32_t id, v1::GrownTree subtree) {
  const std::lock_guard lock(graft_mutex_);
  subtrees_[id] = std::move(subtree);
}

v1::GrownTree GrowingTree::Finish() const {
  v1::GrownTree grown;
  Summarizer summarizer(bag_);
  NodeStats stats;
  v1::Branching test;
  for (std::vector<uint32_t> pending = {0}; !pending.empty();) {
    const uint32_t id = pending.back();
    const Entry& entry = entries_[id];
    pending.pop_back();
    if (const auto subtree = subtrees_.find(id); subtree != subtrees_.end()) {
      grown.MergeFrom(subtree->second);
    } else if (is_split(id)) {
      const size_t start = test_starts_[entry.place], end = test_starts_[entry.place + 1];
      CHECK(test.ParseFromString(std::string_view(tests_).substr(start, end - start)));
      rules_.AppendSplit(test, grown);
      for (uint32_t i = test.children(); i > 0; --i) pending.push_back(entry.first_child + i - 1);
    } else {
      summarizer.Summarize(node(id).samples, stats);
      rules_.AppendLeaf(node(id), stats, grown);
    }
  }
  rules_.Complete(grown);
  return grown;
}

}  // namespace hornbeam
