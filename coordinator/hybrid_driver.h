// Trains a hybrid: a shallow tree, an MLP, and the gate that says which rows the tree decides.
#pragma once

#include "absl/status/status.h"
#include "coordinator/job_context.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Makes the tree shallow unless the options say otherwise. Call it before the tree's and the
// network's options are resolved.
void SetHybridDefaults(const v1::TableInfo& table, v1::TrainOptions& options);

// Takes resolved options. Fills `model.trees`, `model.network` and `model.gate`.
absl::Status TrainHybrid(JobContext& job, const v1::TrainOptions& options,
                         const v1::RowSelection& rows, v1::Model& model);

}  // namespace hornbeam
