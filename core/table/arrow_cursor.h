// Reads Parquet and Arrow IPC files as blocks.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/table/block_source.h"
#include "core/table/input_file.h"

namespace hornbeam {

absl::StatusOr<std::unique_ptr<BlockCursor>> OpenArrow(const InputFile& file,
                                                       const SourceOptions& options);

}  // namespace hornbeam
