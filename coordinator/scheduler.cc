#include "coordinator/scheduler.h"

#include <chrono>

#include "core/util/status.h"

namespace hornbeam {
namespace {

// Events wake a driver at once. Without one, it looks this often for what time alone changes: an
// overdue task, or the end of another run's turn.
constexpr absl::Duration kTick = absl::Milliseconds(50);

}  // namespace

Scheduler::Turn::Turn(Scheduler& scheduler) : scheduler_(scheduler) {
  scheduler_.mutex_.lock();
  scheduler_.schedule_.set_time(
      std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count());
}

Scheduler::Turn::~Turn() {
  scheduler_.schedule_.Dispatch();
  const std::vector<std::shared_ptr<TaskSink>> sinks = scheduler_.schedule_.TakeCalledSinks();
  scheduler_.mutex_.unlock();
  for (const std::shared_ptr<TaskSink>& sink : sinks) sink->Flush();
}

absl::StatusOr<std::optional<FinishedTask>> Scheduler::PollTask(uint64_t run) {
  {
    absl::MutexLock lock(mutex_);
    const absl::Status& failure = schedule_.failure(run);
    std::deque<FinishedTask>& finished = schedule_.finished(run);
    const auto ready = [&] { return !failure.ok() || !finished.empty(); };
    if (!ready() && !schedule_.has_open_tasks(run)) {
      return absl::InternalError("a driver waits for a task that it did not submit");
    }
    if (mutex_.AwaitWithTimeout(absl::Condition(&ready), kTick)) {
      HB_RETURN_IF_ERROR(failure);
      FinishedTask task = std::move(finished.front());
      finished.pop_front();
      return task;
    }
  }
  const Turn tick(*this);
  return std::nullopt;
}

absl::StatusOr<std::vector<WorkerInfo>> Scheduler::PollWorkers(uint64_t run) {
  absl::MutexLock lock(mutex_);
  const absl::Status& failure = schedule_.failure(run);
  const auto ready = [&] { return !failure.ok() || !schedule_.UsableWorkers().empty(); };
  mutex_.AwaitWithTimeout(absl::Condition(&ready), kTick);
  HB_RETURN_IF_ERROR(failure);
  return schedule_.UsableWorkers();
}

}  // namespace hornbeam
