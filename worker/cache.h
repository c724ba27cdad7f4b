// What a worker keeps between tasks, within a limit on its size. Everything in it can be made
// again.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "worker/task_context.h"

namespace hornbeam {

// Thread-safe. When it is over its limit it drops the values that nobody holds, least recently used
// first.
class Cache {
  struct Slot;

 public:
  // Tells apart the tasks that plan their memory separately.
  using User = uint64_t;
  using Maker = absl::FunctionRef<absl::StatusOr<TaskContext::Entry>()>;

  // The values of one table or one run. They go when it does, and it must go before its cache.
  class Scope {
   public:
    explicit Scope(Cache& cache) : cache_(cache) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    // Callers with one key share one successful call of `make`. A failure is not kept.
    absl::StatusOr<std::shared_ptr<void>> Lookup(std::string_view key, User user, Maker make);
    void Forget(std::string_view key);
    bool Has(std::string_view key) const;
    // For a value that has grown or shrunk.
    void Reweigh(std::string_view key, int64_t bytes);

   private:
    friend class Cache;

    std::shared_ptr<Slot> FindOrAdd(std::string_view key, User user);

    Cache& cache_;
    // Guarded by the cache's mutex.
    absl::flat_hash_map<std::string, std::shared_ptr<Slot>> slots_;
  };

  explicit Cache(int64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  int64_t bytes() const;
  // Drops what was held when the cache went over its limit and has been let go since.
  void Trim();
  // Drops values that others used last, until those left take no more than `allowed_bytes`. A
  // value's size is known only once it is made, which is too late to make room for it. Returns
  // whether any went.
  bool LimitOthers(User user, int64_t allowed_bytes);

 private:
  // Values are freed after the mutex is released.
  using Dropped = std::vector<std::shared_ptr<Slot>>;

  void Settle(const std::shared_ptr<Slot>& slot);
  void Remove(Slot& slot, Dropped& dropped) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t limit_bytes_;
  mutable absl::Mutex mutex_;
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // The slots whose values are made, least recently used first.
  std::list<Slot*> by_use_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
