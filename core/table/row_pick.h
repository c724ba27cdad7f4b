// Scattered rows of a few columns: what a worker needs of a table when it holds only some rows.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {

struct RowPick {
  int column_begin = 0;
  int column_end = 0;
  // At least one. They ascend, and lie in one block of the table.
  std::span<const uint32_t> rows;
};

// Returns a Column of the picked rows for each picked column.
using RowPicker = std::function<absl::StatusOr<std::vector<Column>>(const RowPick&)>;

// `rows` are as in a RowPick.
inline absl::StatusOr<Column> PickRows(const TableSource& table, int column,
                                       std::span<const uint32_t> rows) {
  HB_ASSIGN_OR_RETURN(const Column all, table.Read(column, rows.front(), rows.back() + 1));
  std::vector<uint32_t> offsets(rows.begin(), rows.end());
  for (uint32_t& offset : offsets) offset -= rows.front();
  return all.Gather(offsets);
}

}  // namespace hornbeam
