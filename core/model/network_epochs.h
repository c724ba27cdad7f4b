// Ends a network's epoch: records it, keeps the best weights and decides whether to stop.
//
// It runs on a worker that holds every row, and on the coordinator otherwise.
#pragma once

#include "absl/status/status.h"
#include "core/net/recipe.h"
#include "core/net/training_state.h"

namespace hornbeam {

// Requires state.EpochIsDue. `evaluation` is of state.candidate(), on every block in any order; on
// none if the recipe does not evaluate.
absl::Status CloseEpoch(const Recipe& recipe, v1::NetworkEvaluation evaluation,
                        TrainingState& state);

// The network of a finished state, or an error if it diverged.
absl::StatusOr<v1::Network> FinishedNetwork(const Recipe& recipe, const TrainingState& state);

}  // namespace hornbeam
