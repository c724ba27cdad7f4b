// Trains a hybrid: a shallow tree, an MLP, and the gate that says which rows the tree decides.
#pragma once

#include "absl/status/status.h"
#include "coordinator/job_context.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Makes the leaves large unless the options say otherwise. Call it before the tree's options are
// resolved.
void SetHybridDefaults(const v1::TableInfo& table, v1::TrainOptions& options);

// Takes resolved options. Fills `model.trees`, `model.network` and `model.gate`. With no limit on
// depth or leaves, validation rows choose the depth.
absl::Status TrainHybrid(JobContext& job, const v1::TrainOptions& options,
                         const v1::RowSelection& rows, v1::Model& model);

}  // namespace hornbeam
