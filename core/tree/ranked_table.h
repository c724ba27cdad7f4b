// Every feature of a table, ranked, for a worker that grows whole trees.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"
#include "core/tree/ranked_column.h"
#include "core/util/aligned_vector.h"

namespace hornbeam {

// Keys are kept twice. A large node reads one column nearly in order. A small node's rows are far
// apart, so it reads them row by row.
class RankedTable {
 public:
  // Uses the thread pool.
  static absl::StatusOr<std::unique_ptr<RankedTable>> Build(const TableSource& table);

  int size() const { return columns_.size(); }
  const RankedColumn& column(int index) const { return columns_[index]; }
  // The quicker copy for a node of this many rows.
  KeyView keys(int index, size_t node_rows) const {
    return node_rows > small_node_rows_ ? columns_[index].keys() : KeysIn(by_row_.get(), index);
  }

  // The leading bits of a column's keys, kept row by row so that one read from memory brings all of
  // a row's. The base is null if they are not kept.
  KeyView coarse_keys(int index) const { return coarse_views_[index]; }

  int CountWithCommonKey() const;

  size_t row_bytes() const { return row_bytes_; }
  // Copies whole rows, one after another. May write 16 bytes past the last.
  void CopyRows(std::span<const uint32_t> rows, uint8_t* copy) const;
  // A column's keys in such a copy.
  KeyView KeysIn(const uint8_t* copy, int index) const {
    return {copy + offsets_[index], row_bytes_, columns_[index].keys().width};
  }

  size_t bytes() const;

 private:
  void CopyByRow();
  void CopyCoarseKeys();

  std::vector<RankedColumn> columns_;
  size_t rows_ = 0;
  std::unique_ptr<uint8_t[]> by_row_;
  std::vector<size_t> offsets_;
  size_t row_bytes_ = 0;
  size_t small_node_rows_ = 0;
  AlignedVector<uint8_t> coarse_;
  std::vector<KeyView> coarse_views_;
};

}  // namespace hornbeam
