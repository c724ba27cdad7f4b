// Turns a cut into a node's test and its children.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/tree/node.h"
#include "core/tree/ranked_column.h"
#include "core/tree/scratch.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// One thread's workspace. It holds a branch for each sample and left-out row of one node: Route or
// Unpack sets them, and Pack or Partition uses them.
class Brancher {
 public:
  Brancher(const v1::TreeRecipe& recipe, const Bag& bag)
      : targets_(*bag.targets), for_reading_(!recipe.in_forest()) {}

  // Sets every field of `test` but `node` and `branches`.
  void Route(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
             v1::Branching& test);
  void Pack(const Node& node, v1::Branching& test);
  absl::Status Unpack(const Node& node, const v1::Branching& test);

  // Groups the node's rows by branch, keeping their order, and gives a child finer target units if
  // it needs them. Valid until the next call.
  std::span<const Node> Partition(const Node& node, uint32_t children);

 private:
  void RouteByThreshold(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
                        v1::Branching& test);
  void SetThreshold(const RankedColumn& column, uint32_t left_key, uint32_t right_key,
                    v1::Branching& test) const;
  void RouteByLevel(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
                    v1::Branching& test);
  void ListLevels(const Cut& cut, const RankedColumn& column, v1::Branching& test) const;
  template <typename T>
  void Group(std::span<T> items, const uint32_t* branches, std::span<T> Node::* range, T* spare);

  const Targets& targets_;
  // People read a single tree, so its thresholds are short and both sides' levels are listed.
  bool for_reading_;
  Scratch<uint32_t> branches_;
  // 1 + the branch of each key of the cut; zero between calls.
  Scratch<uint32_t> branch_of_key_;
  Scratch<Sample> spare_samples_;
  Scratch<uint32_t> spare_rows_;
  std::vector<int64_t> totals_;
  std::vector<Node> children_;
};

}  // namespace hornbeam
