// Turns a cut into a node's test and its children.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tree/node.h"
#include "core/tree/ranked_column.h"
#include "core/tree/sample_kernels.h"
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
  // These three set the test, and a value in `values_` for each sample and then each left-out row.
  // With two children, those in the range go right. With more, the values are the branches.
  RightRange Route(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
                   v1::Branching& test);
  RightRange RouteByThreshold(const Node& node, const Cut& cut, const RankedColumn& column,
                              KeyView keys, v1::Branching& test);
  RightRange RouteByLevel(const Node& node, const Cut& cut, const RankedColumn& column,
                          KeyView keys, v1::Branching& test);
  template <typename ValueOf>
  void SetValues(const Node& node, KeyView keys, ValueOf value_of);
  void ListLevels(const Cut& cut, const RankedColumn& column, v1::Branching& test) const;

  // By `values_`.
  std::span<const Node> Partition(const Node& node, uint32_t children, RightRange right);
  template <typename T>
  void Group(std::span<T> items, const uint32_t* branches, std::span<T> Node::* range, T* spare);
  std::span<const Node> CompleteChildren(const Node& node);

  const SampleKernels& kernels_ = SampleKernels::Get();
  const Targets& targets_;
  bool both_sides_;
  Scratch<uint32_t> values_;
  // 1 + the branch of each key of the cut; zero between calls.
  Scratch<uint32_t> branch_of_key_;
  Scratch<Sample> spare_samples_;
  Scratch<uint32_t> spare_rows_;
  std::vector<int64_t> totals_;
  std::vector<Node> children_;
};

}  // namespace hornbeam
