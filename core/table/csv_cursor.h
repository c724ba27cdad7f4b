// Reads a CSV file as blocks. Arrow finds the rows and the cells.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/table/block_source.h"
#include "core/table/input_file.h"

namespace hornbeam {

// Null if the file holds only blank lines.
absl::StatusOr<std::unique_ptr<BlockCursor>> OpenCsv(const InputFile& file,
                                                     const SourceOptions& options);

}  // namespace hornbeam
