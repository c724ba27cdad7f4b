// Upper estimates of the memory that growing trees takes on a worker, for the planner.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// The row lists, weights and targets.
inline int64_t TargetBytes(int64_t rows) { return 21 * rows; }

// A tree's samples, and its nodes if there is a leaf for every four or five rows.
inline int64_t GrowingTreeBytes(int64_t rows) { return 40 * rows; }

// A spread tree's samples and nodes, once it is known how many leaves it has.
inline int64_t SpreadTreeBytes(int64_t rows, int64_t leaves) { return 18 * rows + 96 * leaves; }

// What a step of a spread tree needs for each of its nodes, which try `columns` of the worker's.
inline int64_t OpenNodeBytes(int threads, int columns) { return 256 + 64 * threads + 16 * columns; }

// A leaf of a finished tree and its split, as a message and on the wire.
inline constexpr int64_t kFinishedLeafBytes = 80;

// What one thread needs to rank a column, to search a node or to split it.
inline int64_t WorkspaceBytes(int64_t rows) { return 48 * rows; }

// What a thread that grows whole trees needs besides: it searches several columns at once.
inline int64_t WholeTreeExtraBytes(int64_t rows) { return 12 * rows; }

// A column's keys, in `copies`, and its distinct values. Only a category's are
// known in advance.
inline int64_t RankedColumnBytes(const v1::ColumnSpec& spec, int64_t rows, int copies) {
  const int64_t keys = spec.type() == v1::COLUMN_TYPE_CATEGORY ? spec.levels_size() + 1 : rows;
  // A table that is copied by row has up to two bytes of coarse keys, padding included.
  const int64_t coarse = copies > 1 && spec.type() != v1::COLUMN_TYPE_CATEGORY ? 2 : 0;
  const int64_t width = keys <= (1 << 8) ? 1 : keys <= (1 << 16) ? 2 : 4;
  return (copies * width + coarse) * rows + 8 * keys;
}

}  // namespace hornbeam
