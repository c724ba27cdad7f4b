// The flags that say how to read DATA and what its columns are for.
#pragma once

#include <CLI/CLI.hpp>

#include "core/table/read_options.h"

namespace hornbeam {

// --no-header, --delimiter, --encoding and the like, for every command that reads DATA.
void AddReadFlags(CLI::App& command, ReadOptions& options);

// --target, --task, --drop, --categorical, --numeric and --weight. ReadTrainingData refuses to go
// on without a target, and lists the columns to choose from.
void AddRoleFlags(CLI::App& command, ColumnRoles& roles);

// --validation.
void AddValidationFlag(CLI::App& command, TrainingReadOptions& options);

}  // namespace hornbeam
