// A model's network, with its preprocessing, as ONNX operations.
#pragma once

#include <span>

#include "client/onnx/graph.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// What NetworkPredictor gives, as doubles: [rows, classes] or [rows, 1]. `columns` come from
// AddColumn.
Value AddNetwork(Graph& graph, const v1::Model& model, std::span<const Value> columns);

}  // namespace hornbeam
