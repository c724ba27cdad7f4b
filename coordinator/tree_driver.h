// Trains a single tree: workers grow it, then it is pruned here.
#pragma once

#include "absl/status/status.h"
#include "coordinator/job_context.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Fills in `options.prune`. Call it once `options.validation_fraction` is settled. An error names
// the flag at fault.
absl::Status ResolvePruneOptions(const v1::TableInfo& table, v1::TrainOptions& options);

// Takes resolved options. Fills `model.trees` and `model.pruning`.
absl::Status TrainTree(JobContext& job, const v1::TrainOptions& options,
                       const v1::RowSelection& rows, v1::Model& model);

}  // namespace hornbeam
