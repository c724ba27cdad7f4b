// Which task runs where. A state machine with no lock, clock or thread of its own; Scheduler drives
// it. schedule.cc holds the events, dispatch.cc the choices.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "coordinator/job_context.h"
#include "rpc/task_link.h"

namespace hornbeam {

class CoordinatorMetrics;

// A task fails its job once this many workers have died while running it.
inline constexpr size_t kMaxWorkersLostToTask = 4;

struct WorkerProfile {
  // The scheduler sets its id.
  WorkerInfo info;
  // The same each time that one process connects.
  uint64_t instance = 0;
  std::string name;
  // Empty if it serves no metrics.
  std::string metrics_address;
};

struct WorkerStatus {
  WorkerProfile profile;
  bool draining = false;
  int open_attempts = 0;
  int64_t finished_attempts = 0;
  double busy_seconds = 0;
};

struct RunStatus {
  // Why none of its tasks can run. Empty if one can, or if it has none.
  std::string waiting_reason;
  double task_seconds = 0;
};

inline constexpr char kNoWorkers[] = "no worker is connected";

class TaskSchedule {
 public:
  // Seconds on a steady clock.
  using Time = double;

  explicit TaskSchedule(CoordinatorMetrics& metrics) : metrics_(metrics) {}

  void set_time(Time now) { now_ = now; }

  WorkerId AddWorker(WorkerProfile profile, std::shared_ptr<TaskSink> sink);
  void DrainWorker(WorkerId id);
  void RemoveWorker(WorkerId id);
  // An outcome from a worker that is gone, or for a task that is done, is ignored.
  void Finish(WorkerId id, Outcome outcome);

  void AddRun(std::shared_ptr<const RunData> data);
  // Recalls the run's tasks, and makes `failure` report `reason` unless it already reports one.
  void FailRun(uint64_t id, absl::Status reason);
  void RemoveRun(uint64_t id);
  TaskId Submit(uint64_t run_id, v1::Task task, const Placement& placement);

  // These four require a run that has been added and not removed.
  const absl::Status& failure(uint64_t run) const { return runs_.at(run).failure; }
  std::deque<FinishedTask>& finished(uint64_t run) { return runs_.at(run).finished; }
  bool has_open_tasks(uint64_t run) const { return !runs_.at(run).tasks.empty(); }
  RunStatus StatusOf(uint64_t run_id) const;

  // Hands out all that can be handed out. Call it after each event, and now and then without one.
  void Dispatch();
  // The sinks that have been called since the last time, and so need a Flush.
  std::vector<std::shared_ptr<TaskSink>> TakeCalledSinks() { return std::exchange(called_, {}); }

  // By ascending id.
  std::vector<WorkerStatus> Workers() const;
  std::vector<WorkerInfo> UsableWorkers() const;
  size_t queued_tasks() const;
  // Null unless a run uses it.
  std::shared_ptr<const TableSource> FindTable(std::string_view id) const;

 private:
  struct OpenTask {
    std::shared_ptr<const v1::Task> task;
    Placement placement;
    // The workers that have an attempt that has not been recalled. Empty while it is queued.
    std::vector<WorkerId> workers;
    // The instances that went away while running it, and have not come back.
    std::vector<uint64_t> lost;
    // See Rest.
    Time rest_end = 0;
    WorkerId last_resting_worker = 0;
    int retries = 0;
  };

  struct Run {
    std::shared_ptr<const RunData> data;
    absl::Status failure;
    absl::flat_hash_map<TaskId, OpenTask> tasks;
    // Queued tasks by the worker that they wait for, or under kAnyWorker. No set is empty.
    absl::flat_hash_map<WorkerId, std::set<TaskId>> queues;
    std::deque<FinishedTask> finished;

    // The time of all its attempts, and the count and time of those that succeeded.
    double task_seconds = 0;
    int64_t successes = 0;
    double success_seconds = 0;
    // Thread-seconds used, counted from where the least served run stood when this one came.
    double service = 0;
    int threads_out = 0;
    // See GrantTurn.
    absl::flat_hash_set<WorkerId> chosen_workers;
    Time turn_end = 0;
    Time last_finish = 0;
  };

  struct OpenAttempt {
    uint64_t id = 0;
    uint64_t run = 0;
    TaskId task = 0;
    const char* kind = nullptr;
    int threads = 1;
    int64_t memory_bytes = 0;
    Time sent = 0;
    // Worked out from the order in which a worker starts its attempts.
    std::optional<Time> started;
    bool behind_other_run = false;
    bool recalled = false;
  };

  struct Worker {
    WorkerStatus status;
    std::shared_ptr<TaskSink> sink;
    // In the order sent.
    std::vector<OpenAttempt> attempts;
    absl::flat_hash_set<uint64_t> runs;
    int busy_threads = 0;
    int attempts_ahead = 0;

    const WorkerInfo& info() const { return status.profile.info; }
  };

  struct Choice {
    Run* run = nullptr;
    TaskId task = 0;
  };

  static constexpr WorkerId kAnyWorker = 0;

  // Events.
  TaskSink& Call(Worker& worker);
  void Enqueue(Run& run, TaskId id);
  void Send(Worker& worker, Run& run, TaskId id);
  void Recall(Worker& worker, Run& run, TaskId id);
  void Recount(Worker& worker) const;
  void Unpin(WorkerId id);
  void Rest(OpenTask& task) const;
  void LoseAttempt(const Worker& worker, const OpenAttempt& attempt);
  void Succeed(Run& run, TaskId id, Outcome outcome);
  void RetryOrFail(Run& run, TaskId id, const absl::Status& status);

  // Choices.
  static bool Suits(const WorkerInfo& worker, const Placement& placement);
  bool MayTake(const Worker& worker, const OpenTask& task) const;
  static int ThreadsFor(const Worker& worker, const OpenTask& task);
  static bool StartsAtOnce(const Worker& worker, const OpenTask& task);
  static bool FitsBesideOtherRuns(const Worker& worker, const Run& run, const OpenTask& task);
  std::optional<TaskId> FirstQueued(const Worker& worker, const Run& run) const;
  void GrantTurn(Run& run, const OpenAttempt& attempt, double seconds) const;
  bool HasTurn(const Run& run, const Worker& worker) const;
  std::optional<Choice> Choose(const Worker& worker);
  bool DealRound(bool ahead);
  bool IsOverdue(const Run& run, const OpenAttempt& attempt) const;
  void Rebalance();

  CoordinatorMetrics& metrics_;
  Time now_ = 0;
  std::map<WorkerId, Worker> workers_;
  std::map<uint64_t, Run> runs_;
  std::vector<std::shared_ptr<TaskSink>> called_;
  WorkerId last_worker_ = 0;
  TaskId last_task_ = 0;
  uint64_t last_attempt_ = 0;
};

}  // namespace hornbeam
