// Describes a settled column for `inspect`.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/table/settled_column.h"
#include "core/table/training_reader.h"

namespace hornbeam {

// Fills in the type and the counts of a column that has `rows` rows.
absl::StatusOr<ColumnReport> DescribeColumn(const SettledColumn& column, int64_t rows);

}  // namespace hornbeam
