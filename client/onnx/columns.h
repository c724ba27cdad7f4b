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

// A category's codes start at 1, as some runtimes take 0 for the end of a set.
inline int64_t LevelCode(int64_t level) { return level + 1; }
inline int64_t MissingCode(const v1::ColumnSpec& spec) { return spec.levels_size() + 1; }
inline int64_t UnseenCode(const v1::ColumnSpec& spec) { return spec.levels_size() + 2; }

// Adds the graph's input `name` and returns the column's value.
Value AddColumn(Graph& graph, const v1::ColumnSpec& spec, const std::string& name);

// `numbers`, with NaN wherever the integer column `integers` is missing.
Value WithMissing(Graph& graph, const Value& integers, const Value& numbers);

}  // namespace hornbeam
