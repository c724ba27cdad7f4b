// A worker's task loop: runs attempts in the process's pool, in order, and reports their outcomes.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "rpc/task_link.h"
#include "worker/cache.h"
#include "worker/task_context.h"

namespace hornbeam {

// Runs a task of any kind.
absl::StatusOr<v1::TaskResult> RunTask(const v1::Task& task, TaskContext& context);

struct TaskRunnerOptions {
  int threads = 1;
  // What tasks and caches may use.
  int64_t memory_bytes = 0;
  // How many tables keep their cached values after their last run ends, for the next job on them.
  size_t idle_tables = 0;
  // Called once for each attempt, on any thread, with no lock held.
  std::function<void(const v1::Task& task, Outcome outcome)> report;
  std::function<absl::StatusOr<v1::TaskResult>(const v1::Task&, TaskContext&)> run = RunTask;
};

// Own it through a std::shared_ptr, and call Stop before anything that `report` uses is destroyed.
class TaskRunner final : public TaskSink, public std::enable_shared_from_this<TaskRunner> {
 public:
  explicit TaskRunner(TaskRunnerOptions options);

  void Start(Attempt attempt) override;
  void Cancel(uint64_t attempt) override;
  void EndRun(uint64_t run) override;
  void Dismiss() override {}
  void Flush() override;

  // Cancels every attempt, ends every run, and waits until the last outcome has been reported. The
  // runner can be used again afterwards.
  void Stop();

  int64_t cached_bytes() const { return cache_.bytes(); }

 private:
  struct TableScope;
  struct RunScope;
  class Work;

  std::shared_ptr<RunScope> ScopeOf(const RunData& run) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EndRunLocked(uint64_t run) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int ThreadsOf(const Work& work) const;
  void Execute(std::shared_ptr<Work> work);
  void Report(std::shared_ptr<Work> work, Outcome outcome);

  const TaskRunnerOptions options_;
  Cache cache_;

  absl::Mutex mutex_;
  std::deque<std::shared_ptr<Work>> queue_ ABSL_GUARDED_BY(mutex_);
  // Every attempt whose outcome has not been reported.
  absl::flat_hash_map<uint64_t, Work*> open_ ABSL_GUARDED_BY(mutex_);
  int unreported_ ABSL_GUARDED_BY(mutex_) = 0;
  int busy_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<uint64_t, std::shared_ptr<RunScope>> runs_ ABSL_GUARDED_BY(mutex_);
  // Least recently used first.
  std::vector<std::shared_ptr<TableScope>> tables_ ABSL_GUARDED_BY(mutex_);
  // Scopes for Flush to free, as that can take a while.
  std::vector<std::shared_ptr<void>> ended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
