// The flags that say what to train, on what and where, shared by `train` and `compare`.
#pragma once

#include <memory>
#include <string>

#include "client/cli/cluster_flags.h"
#include "client/cli/flags.h"
#include "core/table/read_options.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

Choices ModelChoices();
Choices MetricChoices();

struct TrainingFlags {
  std::string data;
  TrainingReadOptions read;
  // `--prune auto` sets no field, but leaves has_prune() true.
  v1::TrainOptions options;
  ClusterFlags cluster;
};

// DATA and every flag but those for the model's kind and the test rows. `flags` must outlive the
// parse.
void AddTrainingFlags(CLI::App& command, TrainingFlags& flags);
// Of those, only --criterion, --multiway and the limits on growth.
void AddGrowthFlags(CLI::App& command, v1::TrainOptions& options);

// Refuses an output path that is one of the tables, or that cannot be written.
absl::Status CheckOutputPath(const std::string& path, const TrainingFlags& flags);

// Reads DATA and prints what the reader noticed.
absl::StatusOr<std::shared_ptr<const TableSource>> ReadTable(const TrainingFlags& flags);

}  // namespace hornbeam
