// Every feature of a table, ranked, for a worker that grows whole trees.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"
#include "core/tree/ranked_column.h"

namespace hornbeam {

// Keys are kept twice. A large node reads one column nearly in order. A small node's rows are far
// apart, so it reads them row by row, and then finds all their columns in cache.
class RankedTable {
 public:
  // Uses the thread pool.
  static absl::StatusOr<std::unique_ptr<RankedTable>> Build(const TableSource& table);

  int size() const { return columns_.size(); }
  const RankedColumn& column(int index) const { return columns_[index]; }
  // The quicker copy for a node of this many rows.
  KeyView keys(int index, size_t node_rows) const {
    if (node_rows > small_node_rows_) return columns_[index].keys();
    return {by_row_.get() + offsets_[index], row_bytes_, columns_[index].keys().width};
  }
  size_t bytes() const;

 private:
  void CopyByRow();

  std::vector<RankedColumn> columns_;
  size_t rows_ = 0;
  std::unique_ptr<uint8_t[]> by_row_;
  std::vector<size_t> offsets_;
  size_t row_bytes_ = 0;
  size_t small_node_rows_ = 0;
};

}  // namespace hornbeam
