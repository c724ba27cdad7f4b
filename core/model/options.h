// Checks training options and fills in their defaults. An error names the flag at fault.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Under this many rows nothing is held out unless asked.
inline constexpr int kFewestRowsToHoldOut = 50;

// As --model and --metric spell them.
std::string_view ModelName(v1::ModelKind kind);
std::string MetricWord(v1::Metric metric);

// Refuses a metric of the other task.
absl::Status CheckMetric(v1::Metric metric, const v1::Schema& schema);

// Refuses an option that applies to none of `kinds`, which `flag` chose.
absl::Status CheckApplicable(v1::TrainOptions options, std::span<const v1::ModelKind> kinds,
                             std::string_view flag);

// What can be refused without the table: an option that does not apply to the model, or a share or
// a fold out of range.
absl::Status CheckOptions(const v1::TrainOptions& options);

// `options` without those that do not apply to `options.model`.
v1::TrainOptions ApplicableOptions(v1::TrainOptions options);

// Checks `options` against the table and fills in `model`, `validation_fraction` and the tree,
// forest and network options that apply. `metric` and `prune` stay as given, for the driver.
absl::StatusOr<v1::TrainOptions> ResolveOptions(const v1::TableInfo& table,
                                                v1::TrainOptions options);

// The rows that resolved options hold out.
v1::RowSelection SelectRows(const v1::TrainOptions& options);

}  // namespace hornbeam
