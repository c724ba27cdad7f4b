// Checks a table that came from another process, for everything that the learners rely on.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "core/table/table.h"

namespace hornbeam {

absl::Status ValidateTableInfo(const v1::TableInfo& info);

// `values` are rows from `first_row` on. Requires valid `info` and a column that it has.
absl::Status ValidateValues(const v1::TableInfo& info, int column, int64_t first_row,
                            const Column& values);

}  // namespace hornbeam
