// The worker pool: a TaskSchedule behind a lock.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "coordinator/schedule.h"

namespace hornbeam {

// Thread-safe. It has no thread: whoever brings an event also hands out the tasks that follow from
// it, so a round trip costs no extra wake-up.
class Scheduler {
 public:
  explicit Scheduler(CoordinatorMetrics& metrics) : schedule_(metrics) {}

  // Applies `event` to the schedule, then dispatches. Returns what `event` returns.
  template <typename Event>
  auto Apply(Event event) {
    const Turn turn(*this);
    return event(schedule_);
  }

  // Returns what `query` returns, which must not refer to the schedule.
  template <typename Query>
  auto Read(Query query) const {
    absl::MutexLock lock(mutex_);
    return query(schedule_);
  }

  // Waits a moment for one of the run's tasks. Nothing if none finished in that time.
  absl::StatusOr<std::optional<FinishedTask>> PollTask(uint64_t run);
  // Waits a moment for a worker. Empty if none came in that time.
  absl::StatusOr<std::vector<WorkerInfo>> PollWorkers(uint64_t run);

 private:
  // Holds the lock. At its end it dispatches, lets go of the lock and then flushes the sinks.
  class Turn {
   public:
    explicit Turn(Scheduler& scheduler);
    ~Turn();

   private:
    Scheduler& scheduler_;
  };

  mutable absl::Mutex mutex_;
  TaskSchedule schedule_;
};

}  // namespace hornbeam
