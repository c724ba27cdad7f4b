// The TableWriter for Parquet.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table_writer.h"
#include "core/util/atomic_file.h"

namespace hornbeam {

// Text and labels are written as strings, and numbers as doubles.
absl::StatusOr<std::unique_ptr<TableWriter>> OpenParquetWriter(std::unique_ptr<AtomicFile> file,
                                                               std::vector<OutputColumn> columns);

}  // namespace hornbeam
