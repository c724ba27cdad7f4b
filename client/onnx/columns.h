// A model's columns as ONNX values, each [rows, 1].
//
//   number              double; NaN is missing
//   integer, timestamp  int64; the lowest int64, which is NumPy's NaT, is missing
//   category            given as a string and turned into an int64 code
#pragma once

#include <cstdint>
#include <string>

#include "client/onnx/graph.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Codes start above 64. onnxruntime 1.24 tries to fold tests of smaller ones into bit masks, by
// comparing subtrees, and then takes minutes to load a forest.
inline int64_t LevelCode(int64_t level) { return level + 65; }
inline int64_t MissingCode(const v1::ColumnSpec& spec) { return LevelCode(spec.levels_size()); }
inline int64_t UnseenCode(const v1::ColumnSpec& spec) { return MissingCode(spec) + 1; }

// Adds the graph's input `name` and returns the column's value.
Value AddColumn(Graph& graph, const v1::ColumnSpec& spec, const std::string& name);

// `numbers`, with NaN wherever the integer column `integers` is missing.
Value WithMissing(Graph& graph, const Value& integers, const Value& numbers);

}  // namespace hornbeam
