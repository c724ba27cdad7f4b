// A model's trees as ONNX operations.
#pragma once

#include <span>

#include "client/onnx/graph.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// More than these would not fit in an ONNX file, and could not be numbered with floats.
inline constexpr int64_t kMostExportedLeaves = int64_t{1} << 24;

// The trees' mean vote as doubles, [rows, classes] or [rows, 1]. `columns` come from AddColumn.
Value AddTreeVotes(Graph& graph, const v1::Model& model, std::span<const Value> columns);

// Whether a hybrid's tree decides each row, [rows, 1].
Value AddGate(Graph& graph, const v1::Model& model, std::span<const Value> columns);

}  // namespace hornbeam
