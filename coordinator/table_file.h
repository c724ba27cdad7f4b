// A table in one file: its blocks in any order, a v1::StoredTable, and then that index's size and
// checksum as two little-endian 64-bit numbers.
#pragma once

#include <memory>
#include <string>

#include "coordinator/shelf.h"
#include "core/table/table.h"
#include "hornbeam/v1/state.pb.h"

namespace hornbeam {

// Checks everything that it is given, as it may come from any client.
class TableFileWriter {
 public:
  static absl::StatusOr<std::unique_ptr<TableFileWriter>> Create(StateDir& state,
                                                                 v1::TableInfo info);
  explicit TableFileWriter(StateDir& state) : file_(state) {}

  const v1::TableInfo& info() const { return index_.info(); }
  // The next block of a column.
  absl::Status Add(int column, const Column& block);
  // Returns the table's id.
  absl::StatusOr<std::string> Finish(Shelf& shelf);

 private:
  StateFile file_;
  v1::StoredTable index_;
};

// Holds only the index in memory, and no descriptor. Damage gives DataLoss, here or from a read.
absl::StatusOr<std::shared_ptr<const TableSource>> OpenTableFile(const std::string& path);

}  // namespace hornbeam
