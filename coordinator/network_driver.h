// Trains an MLP or a perceptron on a job's workers.
#pragma once

#include "absl/status/statusor.h"
#include "coordinator/job_context.h"
#include "hornbeam/v1/network.pb.h"

namespace hornbeam {

// Takes options that ResolveNetworkOptions has filled in. Trains a perceptron if `options.model` is
// one, and an MLP otherwise. No other task of the job may be in flight. The names of its values and
// checkpoints start with "network".
absl::StatusOr<v1::Network> TrainNetwork(JobContext& job, const v1::TrainOptions& options,
                                         const v1::RowSelection& rows);

}  // namespace hornbeam
