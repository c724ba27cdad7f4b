// The flags that say what to train, shared by `train` and `compare`.
#pragma once

#include "client/cli/flags.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

Choices ModelChoices();
Choices MetricChoices();

// In each, `options` must outlive the parse.

// --criterion, --multiway and the limits on growth.
void AddGrowthFlags(CLI::App& command, v1::TrainOptions& options);
// Those and every other option but the model's kind and the test rows. `--prune auto` sets no field
// but leaves `options.has_prune()` true.
void AddTrainingFlags(CLI::App& command, v1::TrainOptions& options);

}  // namespace hornbeam
