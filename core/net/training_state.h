// All that changes while a network trains. With the recipe, it is enough to carry on anywhere.
#pragma once

#include "absl/status/statusor.h"
#include "core/net/recipe.h"
#include "hornbeam/v1/network_tasks.pb.h"

namespace hornbeam {

// Each array is laid out by the recipe's shape, or is empty if the recipe has no use for it.
struct TrainingState {
  // The state before the first step.
  static TrainingState Initial(const Recipe& recipe);
  // Fails unless `message` suits the recipe.
  static absl::StatusOr<TrainingState> FromMessage(const Recipe& recipe,
                                                   const v1::NetworkState& message);
  v1::NetworkState ToMessage() const;

  // The weights that would be kept if the epoch ended now and were the best.
  const Floats& candidate() const { return average.empty() ? weights : average; }
  int epochs() const { return progress.history().epochs_size(); }
  bool finished() const {
    return progress.diverged() || progress.history().stop_reason() != v1::STOP_REASON_UNSPECIFIED;
  }
  // Whether an epoch has run all of its steps and is not yet in the history.
  bool EpochIsDue(const Recipe& recipe) const {
    return progress.steps() == (epochs() + 1) * recipe.schedule().steps_per_epoch();
  }

  v1::NetworkProgress progress;
  Floats weights;
  Floats momentum;
  Floats variance;
  // An MLP's weights, averaged over its latest steps.
  Floats average;
  // The candidate of the best epoch so far. Where this is empty, the last epoch is kept.
  Floats best;
};

}  // namespace hornbeam
