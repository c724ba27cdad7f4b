// Looks at the training rows to settle a network's preprocessing.
#pragma once

#include "absl/status/statusor.h"
#include "core/table/row_split.h"
#include "core/table/table.h"
#include "hornbeam/v1/network_tasks.pb.h"

namespace hornbeam {

// Takes resolved options. Uses the thread pool, and reads the features a few rows at a time.
absl::StatusOr<v1::NetworkRecipe> SurveyTable(const TableSource& table,
                                              const v1::TrainOptions& options,
                                              const RowSplit& split);

}  // namespace hornbeam
