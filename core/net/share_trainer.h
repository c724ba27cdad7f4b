// Trains and scores a network on the rows of one share, using the thread pool.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/net/lane.h"
#include "core/net/training_state.h"

namespace hornbeam {

// Not thread-safe. It keeps rows and scratch space, and nothing that one call leaves for the next.
class ShareTrainer {
 public:
  // The recipe must outlive the trainer.
  static absl::StatusOr<std::unique_ptr<ShareTrainer>> Load(const RowSource& source,
                                                            const Recipe& recipe,
                                                            const v1::NetworkShare& share);
  // What a trainer of `lanes` lanes needs besides its blocks.
  static int64_t ScratchBytes(const Recipe& recipe, int lanes);
  int64_t bytes() const;

  // Runs at least one step and at most `steps`, ending early with the group or on divergence.
  // Requires a share with every lane and the next step's group.
  void RunSteps(int64_t steps, Stop stop, TrainingState& state);

  // The sum over the share's lanes. Requires an MLP and a share with the step's group.
  v1::NetworkGradient ComputeGradient(const Floats& weights, int64_t step, Stop stop = NeverStop);

  v1::NetworkEvaluation Evaluate(const Floats& weights, Stop stop = NeverStop);

 private:
  ShareTrainer(const Recipe& recipe, std::unique_ptr<const RowStore> store);

  const Recipe& recipe_;
  std::unique_ptr<const RowStore> store_;
  std::vector<Lane> lanes_;
  std::vector<Gradient> gradients_;
};

}  // namespace hornbeam
