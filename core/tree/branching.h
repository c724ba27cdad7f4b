// Turns a cut into a node's test and its children.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tree/node.h"
#include "core/tree/ranked_column.h"
#include "core/tree/scratch.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// One thread's workspace. Split does everything at once. Where one worker decides and all follow,
// Describe writes each row's branch into the test, and Apply acts on it.
class Brancher {
 public:
  Brancher(const v1::TreeRecipe& recipe, const Bag& bag)
      : targets_(*bag.targets), both_sides_(ListsBothSides(recipe)) {}

  // Sets every field of `test` but `node` and `branches`, groups the node's rows by branch in their
  // order, and gives a child finer target units if it needs them. Valid until the next call.
  std::span<const Node> Split(const Node& node, const Cut& cut, const RankedColumn& column,
                              KeyView keys, v1::Branching& test);

  // Sets every field of `test` but `node`.
  void Describe(const Node& node, const Cut& cut, const RankedColumn& column, v1::Branching& test);
  absl::StatusOr<std::span<const Node>> Apply(const Node& node, const v1::Branching& test);

 private:
  // These three call sink.Put(item, branch) for each sample and then for each left-out row.
  template <typename Sink>
  Sink Route(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
             v1::Branching& test, Sink sink);
  template <typename Sink, typename KeyOf>
  Sink RouteByThreshold(const Node& node, const Cut& cut, const RankedColumn& column, KeyOf key_of,
                        v1::Branching& test, Sink sink) const;
  template <typename Sink, typename KeyOf>
  Sink RouteByLevel(const Node& node, const Cut& cut, const RankedColumn& column, KeyOf key_of,
                    v1::Branching& test, Sink sink);

  void ListLevels(const Cut& cut, const RankedColumn& column, v1::Branching& test) const;

  class Halves;
  Halves StartHalves(const Node& node);
  std::span<const Node> FinishHalves(const Node& node, const Halves& halves);
  // By the branches in `branches_`.
  std::span<const Node> Partition(const Node& node, uint32_t children);
  template <typename T>
  void Group(std::span<T> items, const uint32_t* branches, std::span<T> Node::* range, T* spare);
  std::span<const Node> CompleteChildren(const Node& node);

  const Targets& targets_;
  bool both_sides_;
  Scratch<uint32_t> branches_;
  // 1 + the branch of each key of the cut; zero between calls.
  Scratch<uint32_t> branch_of_key_;
  Scratch<Sample> spare_samples_;
  Scratch<uint32_t> spare_rows_;
  std::vector<int64_t> totals_;
  std::vector<Node> children_;
};

}  // namespace hornbeam
