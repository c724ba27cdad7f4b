// Cuts a list of rows into pieces that can each be read from a table in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/table/column_block.h"

namespace hornbeam {

struct RowChunk {
  // The table's rows to read.
  int64_t begin;
  int64_t end;
  // The part of the list that lies among them.
  size_t first;
  size_t count;
};

// `rows` ascend.
inline std::vector<RowChunk> ChunkRows(std::span<const uint32_t> rows, int64_t table_rows) {
  std::vector<RowChunk> chunks;
  for (size_t first = 0; first < rows.size(); first += chunks.back().count) {
    const int64_t begin = rows[first] / kBlockRows * kBlockRows;
    const int64_t end = std::min(begin + kBlockRows, table_rows);
    const size_t last = std::ranges::lower_bound(rows, end) - rows.begin();
    chunks.push_back({begin, end, first, last - first});
  }
  return chunks;
}

}  // namespace hornbeam
