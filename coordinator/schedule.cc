#include "coordinator/schedule.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "coordinator/metrics.h"
#include "rpc/event_log.h"

namespace hornbeam {
namespace {

constexpr int kMaxRetries = 20;
// By the number of workers that a task has lost. The last is longer than it takes to miss a worker
// that is cut off.
constexpr double kRestSeconds[kMaxWorkersLostToTask] = {0, 0, 1, 8};

// The worker could not reach the task's inputs; nothing is known against the task itself.
bool IsPassing(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

}  // namespace

WorkerId TaskSchedule::AddWorker(WorkerProfile profile, std::shared_ptr<TaskSink> sink) {
  // A process that connects again was cut off, not killed by what it ran.
  const auto earlier = std::ranges::find_if(workers_, [&](const auto& entry) {
    return entry.second.status.profile.instance == profile.instance;
  });
  if (earlier != workers_.end()) {
    Call(earlier->second).Dismiss();
    RemoveWorker(earlier->first);
  }
  for (auto& [run_id, run] : runs_) {
    for (auto& [task_id, task] : run.tasks) std::erase(task.lost, profile.instance);
  }

  const WorkerId id = profile.info.id = ++last_worker_;
  LogEvent("worker_joined", {{"worker", id},
                             {"name", profile.name},
                             {"threads", profile.info.threads},
                             {"memory_bytes", profile.info.memory_bytes}});
  workers_[id] = {.status = {.profile = std::move(profile)}, .sink = std::move(sink)};
  return id;
}

void TaskSchedule::DrainWorker(WorkerId id) {
  const auto found = workers_.find(id);
  if (found == workers_.end() || found->second.status.draining) return;
  Worker& worker = found->second;
  LogEvent("worker_draining", {{"worker", id}});
  worker.status.draining = true;
  Unpin(id);
  for (const OpenAttempt& attempt : std::vector(worker.attempts)) {
    if (attempt.started || attempt.recalled) continue;
    Run& run = runs_.at(attempt.run);
    Recall(worker, run, attempt.task);
    if (run.tasks.at(attempt.task).workers.empty()) Enqueue(run, attempt.task);
  }
  if (worker.attempts.empty()) Call(worker).Dismiss();
}

void TaskSchedule::RemoveWorker(WorkerId id) {
  const auto node = workers_.extract(id);
  if (node.empty()) return;
  const Worker& worker = node.mapped();
  LogEvent(
      worker.status.draining ? "worker_left" : "worker_lost",
      {{"worker", id}, {"name", worker.status.profile.name}, {"tasks", worker.attempts.size()}});
  if (!worker.status.draining) metrics_.CountLostWorker();
  Unpin(id);
  // Failing a run recalls its tasks from their workers, so this one must be off every list first.
  for (auto& [run_id, run] : runs_) {
    for (auto& [task_id, task] : run.tasks) std::erase(task.workers, id);
  }
  for (const OpenAttempt& attempt : worker.attempts) LoseAttempt(worker, attempt);
}

// Workers that go together, as with their machine, are missed one by one, and a task that hopped
// from each to the next would be blamed for them all. So it keeps off the present ones for a while.
void TaskSchedule::Rest(OpenTask& task) const {
  task.rest_end = now_ + kRestSeconds[task.lost.size()];
  task.last_resting_worker = last_worker_;
}

void TaskSchedule::LoseAttempt(const Worker& worker, const OpenAttempt& attempt) {
  metrics_.CountTask(attempt.kind, TaskOutcome::kLost);
  const auto found = runs_.find(attempt.run);
  if (found == runs_.end()) return;
  Run& run = found->second;
  run.threads_out -= attempt.threads;
  if (attempt.recalled || !run.failure.ok()) return;

  OpenTask& task = run.tasks.at(attempt.task);
  if (attempt.started && !worker.status.draining)
    task.lost.push_back(worker.status.profile.instance);
  if (task.lost.size() >= kMaxWorkersLostToTask) {
    FailRun(attempt.run,
            absl::AbortedError(absl::StrCat(
                task.lost.size(),
                " workers in a row died while running one of this job's tasks (the last was ",
                worker.status.profile.name,
                "); check that --memory is no more than they really have")));
  } else if (task.workers.empty()) {
    metrics_.CountRetry(RetryReason::kWorkerLost);
    Rest(task);
    Enqueue(run, attempt.task);
  }
}

void TaskSchedule::Finish(WorkerId id, Outcome outcome) {
  const auto found = workers_.find(id);
  if (found == workers_.end()) return;
  Worker& worker = found->second;
  const auto position = std::ranges::find(worker.attempts, outcome.attempt, &OpenAttempt::id);
  if (position == worker.attempts.end()) return;
  const OpenAttempt attempt = *position;
  worker.attempts.erase(position);
  Recount(worker);
  ++worker.status.finished_attempts;
  worker.status.busy_seconds += outcome.seconds * attempt.threads / worker.info().threads;
  if (worker.status.draining && worker.attempts.empty()) Call(worker).Dismiss();

  const auto owner = runs_.find(attempt.run);
  if (owner == runs_.end()) return metrics_.CountTask(attempt.kind, TaskOutcome::kDiscarded);
  Run& run = owner->second;
  run.threads_out -= attempt.threads;
  run.task_seconds += outcome.seconds;
  run.service += outcome.seconds * attempt.threads;
  run.last_finish = now_;
  if (attempt.recalled) return metrics_.CountTask(attempt.kind, TaskOutcome::kDiscarded);

  OpenTask& task = run.tasks.at(attempt.task);
  std::erase(task.workers, id);
  if (!outcome.result.ok()) {
    metrics_.CountTask(attempt.kind, TaskOutcome::kFailed);
    LogEvent(
        "task_failed",
        {{"job", run.data->job_id}, {"worker", id}, {"error", outcome.result.status().message()}});
    return RetryOrFail(run, attempt.task, outcome.result.status());
  }
  metrics_.CountTask(attempt.kind, TaskOutcome::kSucceeded);
  metrics_.ObserveTask(attempt.kind, now_ - attempt.started.value_or(attempt.sent));
  if (task.placement.worker) GrantTurn(run, attempt, outcome.seconds);
  Succeed(run, attempt.task, std::move(outcome));
}

void TaskSchedule::Succeed(Run& run, TaskId id, Outcome outcome) {
  for (const WorkerId other : std::vector(run.tasks.at(id).workers)) {
    Recall(workers_.at(other), run, id);
  }
  run.tasks.erase(id);
  ++run.successes;
  run.success_seconds += outcome.seconds;
  run.finished.push_back({id, *std::move(outcome.result)});
}

void TaskSchedule::RetryOrFail(Run& run, TaskId id, const absl::Status& status) {
  OpenTask& task = run.tasks.at(id);
  if (!IsPassing(status)) return FailRun(run.data->run, status);
  if (++task.retries > kMaxRetries) {
    return FailRun(run.data->run, absl::AbortedError(absl::StrCat("a task failed ", task.retries,
                                                                  " times: ", status.message())));
  }
  if (!task.workers.empty()) return;
  metrics_.CountRetry(RetryReason::kError);
  Enqueue(run, id);
}

void TaskSchedule::AddRun(std::shared_ptr<const RunData> data) {
  double least = runs_.empty() ? 0 : std::numeric_limits<double>::max();
  for (const auto& [id, run] : runs_) least = std::min(least, run.service);
  const uint64_t id = data->run;
  runs_[id] = {.data = std::move(data), .service = least};
}

void TaskSchedule::FailRun(uint64_t id, absl::Status reason) {
  const auto found = runs_.find(id);
  if (found == runs_.end() || !found->second.failure.ok()) return;
  Run& run = found->second;
  run.failure = std::move(reason);
  for (const auto& [task_id, task] : run.tasks) {
    for (const WorkerId worker : std::vector(task.workers))
      Recall(workers_.at(worker), run, task_id);
  }
  run.tasks.clear();
  run.queues.clear();
}

void TaskSchedule::RemoveRun(uint64_t id) {
  FailRun(id, absl::CancelledError());
  runs_.erase(id);
  for (auto& [worker_id, worker] : workers_) {
    if (worker.runs.erase(id) > 0) Call(worker).EndRun(id);
  }
}

TaskId TaskSchedule::Submit(uint64_t run_id, v1::Task task, const Placement& placement) {
  const TaskId id = ++last_task_;
  Run& run = runs_.at(run_id);
  if (!run.failure.ok()) return id;
  run.tasks[id] = {.task = std::make_shared<v1::Task>(std::move(task)), .placement = placement};
  Enqueue(run, id);
  return id;
}

void TaskSchedule::Enqueue(Run& run, TaskId id) {
  Placement& placement = run.tasks.at(id).placement;
  if (placement.worker) {
    const auto found = workers_.find(*placement.worker);
    if (found == workers_.end() || found->second.status.draining ||
        !Suits(found->second.info(), placement)) {
      placement.worker.reset();
    } else {
      run.chosen_workers.insert(*placement.worker);
    }
  }
  run.queues[placement.worker.value_or(kAnyWorker)].insert(id);
}

void TaskSchedule::Unpin(WorkerId id) {
  for (auto& [run_id, run] : runs_) {
    run.chosen_workers.erase(id);
    const auto node = run.queues.extract(id);
    if (node.empty()) continue;
    for (const TaskId task : node.mapped()) Enqueue(run, task);
  }
}

TaskSink& TaskSchedule::Call(Worker& worker) {
  if (std::ranges::find(called_, worker.sink) == called_.end()) called_.push_back(worker.sink);
  return *worker.sink;
}

void TaskSchedule::Send(Worker& worker, Run& run, TaskId id) {
  OpenTask& task = run.tasks.at(id);
  const OpenAttempt attempt = {
      .id = ++last_attempt_,
      .run = run.data->run,
      .task = id,
      .kind = TaskKind(*task.task),
      .threads = ThreadsFor(worker, task),
      .memory_bytes = task.placement.BytesOn(worker.info()),
      .sent = now_,
      .behind_other_run = std::ranges::any_of(
          worker.attempts, [&](const OpenAttempt& other) { return other.run != run.data->run; })};
  task.workers.push_back(worker.info().id);
  run.threads_out += attempt.threads;
  worker.runs.insert(attempt.run);
  worker.attempts.push_back(attempt);
  Recount(worker);
  Call(worker).Start({attempt.id, run.data, task.task, attempt.threads > 1, attempt.memory_bytes});
}

void TaskSchedule::Recall(Worker& worker, Run& run, TaskId id) {
  std::erase(run.tasks.at(id).workers, worker.info().id);
  for (OpenAttempt& attempt : worker.attempts) {
    if (attempt.task != id || attempt.recalled) continue;
    attempt.recalled = true;
    Call(worker).Cancel(attempt.id);
  }
  Recount(worker);
}

// Follows the rule by which a TaskRunner starts its attempts.
void TaskSchedule::Recount(Worker& worker) const {
  worker.busy_threads = 0;
  worker.attempts_ahead = 0;
  for (OpenAttempt& attempt : worker.attempts) {
    if (!attempt.started && attempt.recalled) continue;
    if (!attempt.started && worker.attempts_ahead == 0 &&
        worker.busy_threads + attempt.threads <= worker.info().threads) {
      attempt.started = now_;
    }
    if (attempt.started) {
      worker.busy_threads += attempt.threads;
    } else {
      ++worker.attempts_ahead;
    }
  }
  worker.status.open_attempts = static_cast<int>(worker.attempts.size());
}

RunStatus TaskSchedule::StatusOf(uint64_t run_id) const {
  const Run& run = runs_.at(run_id);
  RunStatus status = {.task_seconds = run.task_seconds};
  const auto queue = run.queues.find(kAnyWorker);
  if (run.threads_out > 0 || queue == run.queues.end()) return status;

  const Placement& needs = run.tasks.at(*queue->second.begin()).placement;
  const std::vector<WorkerInfo> workers = UsableWorkers();
  const auto any_suits = [&](const Placement& placement) {
    return std::ranges::any_of(workers, [&](const WorkerInfo& w) { return Suits(w, placement); });
  };
  if (workers.empty()) {
    status.waiting_reason = kNoWorkers;
  } else if (!any_suits({.arithmetic = needs.arithmetic})) {
    status.waiting_reason =
        "no connected worker has a CPU that gives the same bits as those that began this network; "
        "add one, or cancel the job and train again";
  } else if (!any_suits(needs)) {
    status.waiting_reason = absl::StrCat(
        "no connected worker has the ",
        (needs.BytesOn(std::ranges::max(workers, {}, &WorkerInfo::memory_bytes)) >> 20) + 1,
        " MiB free that this job's tasks need");
  }
  return status;
}

std::vector<WorkerStatus> TaskSchedule::Workers() const {
  std::vector<WorkerStatus> all;
  all.reserve(workers_.size());
  for (const auto& [id, worker] : workers_) all.push_back(worker.status);
  return all;
}

std::vector<WorkerInfo> TaskSchedule::UsableWorkers() const {
  std::vector<WorkerInfo> usable;
  for (const auto& [id, worker] : workers_) {
    if (!worker.status.draining) usable.push_back(worker.info());
  }
  return usable;
}

size_t TaskSchedule::queued_tasks() const {
  size_t count = 0;
  for (const auto& [id, run] : runs_) {
    for (const auto& [worker, queue] : run.queues) count += queue.size();
  }
  return count;
}

std::shared_ptr<const TableSource> TaskSchedule::FindTable(std::string_view id) const {
  for (const auto& [run_id, run] : runs_) {
    if (run.data->table_id == id) return run.data->table;
  }
  return nullptr;
}

}  // namespace hornbeam
