// What a running task can ask of its worker.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/table/row_pick.h"
#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {

// The rest of a worker's memory is left for what running tasks allocate.
inline int64_t CacheLimit(int64_t memory_bytes) { return memory_bytes / 4 * 3; }

// How long a cached value stays meaningful, and so what its key is relative to.
enum class CacheScope { kTable, kJob };

// Thread-safe. Tasks run in the process's pool and may call ParallelFor.
class TaskContext {
 public:
  virtual ~TaskContext() = default;

  // Reads are not cached: a task keeps what it derives from them through Cached. They fail once the
  // task is cancelled. A cached value may refer to the table's info(), but not to the table.
  virtual const TableSource& table() const = 0;
  // A cheaper way to read a few rows of each block, or empty if there is none.
  virtual RowPicker picker() const { return nullptr; }
  // A value that the job's driver published. Not cached either.
  virtual absl::StatusOr<std::shared_ptr<const std::string>> Fetch(std::string_view name) = 0;
  // Long tasks poll this and give up with a Cancelled status.
  virtual bool cancelled() const = 0;
  // What this worker's tasks and caches may use in all.
  virtual int64_t memory_bytes() const = 0;

  // The value under `key`, made by `make` (returning StatusOr<std::unique_ptr<T>>) if it is not
  // there. Callers with one key share one call of `make`. A value that nobody holds can be dropped
  // at any time; `T::bytes()` says what it costs. A value that tasks change needs its own lock.
  template <typename T, typename Make>
  absl::StatusOr<std::shared_ptr<T>> Cached(CacheScope scope, std::string_view key, Make make) {
    HB_ASSIGN_OR_RETURN(std::shared_ptr<void> value,
                        Lookup(scope, key, [&]() -> absl::StatusOr<Entry> {
                          HB_ASSIGN_OR_RETURN(std::shared_ptr<T> made, make());
                          return Entry{made, static_cast<int64_t>(made->bytes())};
                        }));
    return std::static_pointer_cast<T>(std::move(value));
  }
  // Drops a value that no later task is expected to need.
  virtual void Forget(CacheScope scope, std::string_view key) = 0;
  virtual bool IsCached(CacheScope scope, std::string_view key) = 0;
  // Says what a value that tasks change costs from now on. Others are dropped to make room.
  virtual void Reweigh(CacheScope scope, std::string_view key, int64_t bytes) = 0;

  struct Entry {
    std::shared_ptr<void> value;
    int64_t bytes = 0;
  };

 private:
  virtual absl::StatusOr<std::shared_ptr<void>> Lookup(
      CacheScope scope, std::string_view key, absl::FunctionRef<absl::StatusOr<Entry>()> make) = 0;
};

}  // namespace hornbeam
