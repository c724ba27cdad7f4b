// The schedule's choices: which queued task a worker gets, and when a task moves or runs twice.
#include <algorithm>
#include <tuple>

#include "coordinator/metrics.h"
#include "coordinator/schedule.h"

namespace hornbeam {
namespace {

// A task that two workers died under runs alone, so that its neighbours do not share the blame.
constexpr size_t kLossesBeforeIsolation = 2;

// A task is overdue after this multiple of its run's mean task time, plus the grace.
constexpr double kOverdueFactor = 2;
constexpr double kOverdueGraceSeconds = 0.2;

constexpr double kWaitWorthATurnSeconds = 0.02;
constexpr double kLongestTurnSeconds = 5;
// A turn lapses when its run has had nothing to do for this long.
constexpr double kTurnPatienceSeconds = 0.05;

// Enough attempts wait at a worker to cover the round trip that brings the next.
int AttemptsAhead(const WorkerInfo& worker) { return (worker.threads + 3) / 4; }

}  // namespace

bool TaskSchedule::Suits(const WorkerInfo& worker, const Placement& placement) {
  return worker.memory_bytes >= placement.BytesOn(worker) &&
         placement.arithmetic.value_or(worker.arithmetic) == worker.arithmetic;
}

bool TaskSchedule::MayTake(const Worker& worker, const OpenTask& task) const {
  return Suits(worker.info(), task.placement) &&
         (now_ >= task.rest_end || worker.info().id > task.last_resting_worker);
}

int TaskSchedule::ThreadsFor(const Worker& worker, const OpenTask& task) {
  const bool alone = task.placement.whole_worker || task.lost.size() >= kLossesBeforeIsolation;
  return alone ? worker.info().threads : 1;
}

bool TaskSchedule::StartsAtOnce(const Worker& worker, const OpenTask& task) {
  return worker.attempts_ahead == 0 &&
         worker.busy_threads + ThreadsFor(worker, task) <= worker.info().threads;
}

// A driver plans as if it had a worker's memory to itself, so runs share a worker only if their
// needs add up to no more than it has. On one thread they take turns anyway.
bool TaskSchedule::FitsBesideOtherRuns(const Worker& worker, const Run& run, const OpenTask& task) {
  if (ThreadsFor(worker, task) == worker.info().threads) return true;
  std::map<uint64_t, int64_t> needs = {{run.data->run, task.placement.BytesOn(worker.info())}};
  for (const OpenAttempt& attempt : worker.attempts) {
    needs[attempt.run] = std::max(needs[attempt.run], attempt.memory_bytes);
  }
  int64_t total = 0;
  for (const auto& [id, bytes] : needs) total += bytes;
  return total <= worker.info().memory_bytes;
}

std::optional<TaskId> TaskSchedule::FirstQueued(const Worker& worker, const Run& run) const {
  std::optional<TaskId> first;
  if (const auto own = run.queues.find(worker.info().id); own != run.queues.end()) {
    first = *own->second.begin();
  }
  if (const auto any = run.queues.find(kAnyWorker); any != run.queues.end()) {
    for (const TaskId id : any->second) {
      if (first && *first < id) break;
      if (MayTake(worker, run.tasks.at(id))) return id;
    }
  }
  return first;
}

// A run of short round trips has nothing queued between them, so a run of long tasks would slip in
// each time and slow it a thousandfold. After such a wait it has its workers to itself for as long
// as it can expect to wait for them again.
void TaskSchedule::GrantTurn(Run& run, const OpenAttempt& attempt, double seconds) const {
  const double waited = now_ - attempt.sent - seconds;
  if (!attempt.behind_other_run || waited < kWaitWorthATurnSeconds) return;
  run.turn_end = std::max(run.turn_end, now_ + std::min(2 * waited, kLongestTurnSeconds));
}

bool TaskSchedule::HasTurn(const Run& run, const Worker& worker) const {
  return now_ < run.turn_end && run.chosen_workers.contains(worker.info().id) &&
         (!run.tasks.empty() || now_ - run.last_finish < kTurnPatienceSeconds);
}

// The least served run goes first, counting what its attempts in flight are likely to use.
std::optional<TaskSchedule::Choice> TaskSchedule::Choose(const Worker& worker) {
  const bool in_turn =
      std::ranges::any_of(runs_, [&](const auto& entry) { return HasTurn(entry.second, worker); });
  std::optional<Choice> best;
  std::tuple<double, TaskId> best_rank;
  for (auto& [id, run] : runs_) {
    if (in_turn && !HasTurn(run, worker)) continue;
    const std::optional<TaskId> task = FirstQueued(worker, run);
    if (!task) continue;
    const double mean_seconds = (run.success_seconds + 0.01) / (run.successes + 1);
    const std::tuple rank(run.service + run.threads_out * mean_seconds, *task);
    if (!best || rank < best_rank) {
      best = {&run, *task};
      best_rank = rank;
    }
  }
  // The worker waits until that task fits; passing it over could starve it.
  if (best && !FitsBesideOtherRuns(worker, *best->run, best->run->tasks.at(best->task))) return {};
  return best;
}

// Gives at most one task to each worker, the least busy first: one that starts at once or, if
// `ahead`, one that waits there for a thread. Returns whether it gave any.
bool TaskSchedule::DealRound(bool ahead) {
  if (std::ranges::all_of(runs_, [](const auto& entry) { return entry.second.queues.empty(); })) {
    return false;
  }
  std::vector<Worker*> takers;
  for (auto& [id, worker] : workers_) {
    const bool has_room = ahead ? worker.attempts_ahead < AttemptsAhead(worker.info())
                                : worker.busy_threads < worker.info().threads;
    if (has_room && !worker.status.draining) takers.push_back(&worker);
  }
  std::ranges::stable_sort(takers, {}, [](const Worker* worker) {
    return static_cast<double>(worker->attempts.size()) / worker->info().threads;
  });

  bool dealt = false;
  for (Worker* worker : takers) {
    const std::optional<Choice> choice = Choose(*worker);
    if (!choice) continue;
    const OpenTask& task = choice->run->tasks.at(choice->task);
    if (!ahead && !StartsAtOnce(*worker, task)) continue;
    const auto queue = choice->run->queues.find(task.placement.worker.value_or(kAnyWorker));
    queue->second.erase(choice->task);
    if (queue->second.empty()) choice->run->queues.erase(queue);
    Send(*worker, *choice->run, choice->task);
    dealt = true;
  }
  return dealt;
}

bool TaskSchedule::IsOverdue(const Run& run, const OpenAttempt& attempt) const {
  return run.successes > 0 &&
         now_ - *attempt.started >
             kOverdueFactor * run.success_seconds / run.successes + kOverdueGraceSeconds;
}

// Idle threads take over the tasks that wait at busy workers, and repeat those that are overdue.
void TaskSchedule::Rebalance() {
  std::vector<Worker*> idle;
  for (auto& [id, worker] : workers_) {
    if (!worker.status.draining && worker.busy_threads < worker.info().threads) {
      idle.push_back(&worker);
    }
  }
  if (idle.empty()) return;

  for (auto& [id, holder] : workers_) {
    for (const OpenAttempt& attempt : holder.attempts) {
      if (attempt.recalled) continue;
      Run& run = runs_.at(attempt.run);
      const OpenTask& task = run.tasks.at(attempt.task);
      if (task.placement.worker || task.workers.size() > 1) continue;
      // A task that may be killing workers is not offered a second one.
      if (attempt.started && (task.lost.size() > 1 || !IsOverdue(run, attempt))) continue;

      const auto taker = std::ranges::find_if(idle, [&](const Worker* worker) {
        return worker != &holder && MayTake(*worker, task) && StartsAtOnce(*worker, task) &&
               FitsBesideOtherRuns(*worker, run, task) &&
               std::ranges::none_of(runs_, [&](const auto& entry) {
                 return &entry.second != &run && HasTurn(entry.second, *worker);
               });
      });
      if (taker == idle.end()) continue;
      if (attempt.started) {
        metrics_.CountRetry(RetryReason::kSlow);
      } else {
        Recall(holder, run, attempt.task);
      }
      Send(**taker, run, attempt.task);
    }
  }
}

void TaskSchedule::Dispatch() {
  while (DealRound(/*ahead=*/false)) {
  }
  if (workers_.size() > 1) Rebalance();
  while (DealRound(/*ahead=*/true)) {
  }
}

}  // namespace hornbeam
