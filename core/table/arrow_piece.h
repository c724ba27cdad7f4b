// Arrow arrays as pieces.
#pragma once

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "core/table/piece.h"

namespace hornbeam {

bool IsReadableType(const arrow::DataType& type);
// Bytes, which can be read only if they are UTF-8.
bool IsBinaryType(const arrow::DataType& type);

// Shares the array's memory where its storage is the narrowest already.
absl::StatusOr<Piece> PieceFromArrow(const arrow::ChunkedArray& chunks, PieceForm form,
                                     Points points);

}  // namespace hornbeam
