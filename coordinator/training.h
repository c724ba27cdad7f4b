// Runs one job from its options to a finished model.
#pragma once

#include "absl/status/statusor.h"
#include "coordinator/job_context.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// ResolveOptions, with the drivers' own defaults and checks: what Train would use, or refuse.
absl::StatusOr<v1::TrainOptions> ResolveJobOptions(const v1::TableInfo& table,
                                                   v1::TrainOptions options);

// Resolves `options`, runs the driver of the model's kind, then calibrates and scores the model.
absl::StatusOr<v1::Model> Train(JobContext& job, const v1::TrainOptions& options);

}  // namespace hornbeam
