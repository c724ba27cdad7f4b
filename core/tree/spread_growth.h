// A worker's part in a tree that grows in rounds, where each worker searches only some columns.
//
// The steps are those of v1::TreeTask. They take one column at a time on each thread, so a worker
// needs room for the bag and that many columns.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "core/tree/growing_tree.h"
#include "core/tree/ranked_column.h"

namespace hornbeam {

struct ColumnSource {
  // Called from any thread. A failure, such as cancellation, ends the step.
  std::function<absl::StatusOr<std::shared_ptr<const RankedColumn>>(int column)> load;
  // Whether `load` has it at hand.
  std::function<bool(int column)> is_loaded;
};

// The name under which the coordinator publishes a round.
inline std::string RoundName(int tree, uint32_t round) {
  return absl::StrCat("round/", tree, "/", round);
}

// Leaves each node's best offer, by ascending node.
void KeepBestOffers(google::protobuf::RepeatedPtrField<v1::SplitOffer>& offers);

absl::Status ApplyRound(v1::TreeRound round, GrowingTree& tree);

// A survey, a search or a branching. Uses the thread pool.
absl::StatusOr<v1::TreeResult> RunSpreadStep(const v1::TreeTask& task, const GrowingTree& tree,
                                             const ColumnSource& source);

}  // namespace hornbeam
