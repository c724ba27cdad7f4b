// A view of a table whose reads fail once a flag is set, which ends any long pass over it.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/table/table.h"

namespace hornbeam {

// Its arguments must outlive it.
class StoppableTable final : public TableSource {
 public:
  StoppableTable(const TableSource& table, const std::atomic<bool>& stopped)
      : table_(table), stopped_(stopped) {}

  const v1::TableInfo& info() const override { return table_.info(); }
  absl::StatusOr<Column> Read(int column, int64_t begin, int64_t end) const override {
    if (stopped_) return absl::CancelledError("the job was stopped");
    return table_.Read(column, begin, end);
  }

 private:
  const TableSource& table_;
  const std::atomic<bool>& stopped_;
};

}  // namespace hornbeam
