// Defaults and limits of the options that grow trees.
#pragma once

#include "absl/status/status.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Fills in `options.tree`, and `options.forest` for a forest. An error names the flag at fault.
absl::Status ResolveTreeOptions(const v1::Schema& schema, v1::TrainOptions& options);

}  // namespace hornbeam
