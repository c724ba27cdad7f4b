// Keeps columns in memory up to a budget, and in a scratch file past it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "core/table/column.h"
#include "core/table/scratch_file.h"
#include "core/table/table.h"

namespace hornbeam {

// Outlives its store. Thread-safe.
class StoredColumn {
 public:
  size_t size() const { return spilled_ ? spilled_->rows : column_.size(); }
  absl::StatusOr<Column> Read(size_t begin, size_t end) const;
  absl::StatusOr<Column> ReadAll() const { return Read(0, size()); }

 private:
  friend class ColumnStore;

  struct Spilled {
    std::shared_ptr<const ScratchFile> file;
    size_t rows = 0;
    int64_t values_offset = 0;
    std::optional<int64_t> mask_offset;
  };

  // Once spilled it has no rows, and only tells the storage type.
  Column column_;
  std::shared_ptr<const Spilled> spilled_;
};

// A column as its parts, end to end.
using ColumnParts = std::vector<StoredColumn>;

// Thread-safe.
class ColumnStore {
 public:
  explicit ColumnStore(std::optional<int64_t> budget_bytes) : budget_bytes_(budget_bytes) {}

  absl::StatusOr<StoredColumn> Put(const Column& column);

  // A table of these columns. If nothing was spilled, each is joined so that reading copies
  // nothing.
  absl::StatusOr<std::shared_ptr<const TableSource>> MakeTable(v1::TableInfo info,
                                                               std::vector<ColumnParts> columns);

 private:
  absl::StatusOr<std::shared_ptr<ScratchFile>> File();

  const std::optional<int64_t> budget_bytes_;
  // Everything that was ever put, freed since or not.
  std::atomic<int64_t> bytes_put_ = 0;
  absl::Mutex mutex_;
  std::shared_ptr<ScratchFile> file_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
