#include "worker/task_runner.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <new>
#include <utility>

#include "core/table/stoppable_table.h"
#include "core/util/parallel.h"

namespace hornbeam {

struct TaskRunner::TableScope {
  TableScope(Cache& cache, const RunData& run)
      : id(run.table_id), table(run.table), values(cache) {}

  const std::string id;
  // Cached values may refer to its info, so all runs on one table read through this one.
  const std::shared_ptr<const TableSource> table;
  Cache::Scope values;
  // Guarded by the runner's mutex.
  int runs = 0;
};

struct TaskRunner::RunScope {
  RunScope(Cache& cache, std::shared_ptr<TableScope> table)
      : table(std::move(table)), values(cache) {}

  const std::shared_ptr<TableScope> table;
  Cache::Scope values;
};

// An attempt, and what its task sees of the worker.
class TaskRunner::Work final : public TaskContext {
 public:
  Work(Attempt attempt, std::shared_ptr<RunScope> scope, int64_t memory_bytes)
      : attempt_(std::move(attempt)), scope_(std::move(scope)), memory_bytes_(memory_bytes) {}

  const Attempt& attempt() const { return attempt_; }
  // A hybrid's tree and network plan their memory separately.
  Cache::User user() const { return attempt_.run->run + attempt_.task->work_case(); }
  void Cancel() { cancelled_ = true; }

  const TableSource& table() const override { return table_; }
  RowPicker picker() const override {
    if (!attempt_.run->pick) return nullptr;
    return [this](const RowPick& pick) -> absl::StatusOr<std::vector<Column>> {
      if (cancelled()) return absl::CancelledError("the task was cancelled");
      return attempt_.run->pick(pick);
    };
  }
  absl::StatusOr<std::shared_ptr<const std::string>> Fetch(std::string_view name) override {
    return attempt_.run->fetch(name);
  }
  bool cancelled() const override { return cancelled_.load(std::memory_order_relaxed); }
  int64_t memory_bytes() const override { return memory_bytes_; }
  void Forget(CacheScope scope, std::string_view key) override { Values(scope).Forget(key); }
  bool IsCached(CacheScope scope, std::string_view key) override { return Values(scope).Has(key); }
  void Reweigh(CacheScope scope, std::string_view key, int64_t bytes) override {
    Values(scope).Reweigh(key, bytes);
  }

 private:
  absl::StatusOr<std::shared_ptr<void>> Lookup(CacheScope scope, std::string_view key,
                                               Cache::Maker make) override {
    return Values(scope).Lookup(key, user(), make);
  }
  Cache::Scope& Values(CacheScope scope) {
    return scope == CacheScope::kTable ? scope_->table->values : scope_->values;
  }

  const Attempt attempt_;
  const std::shared_ptr<RunScope> scope_;
  const int64_t memory_bytes_;
  std::atomic<bool> cancelled_ = false;
  const StoppableTable table_{*scope_->table->table, cancelled_};
};

TaskRunner::TaskRunner(TaskRunnerOptions options)
    : options_(std::move(options)), cache_(CacheLimit(options_.memory_bytes)) {}

std::shared_ptr<TaskRunner::RunScope> TaskRunner::ScopeOf(const RunData& run) {
  std::shared_ptr<RunScope>& scope = runs_[run.run];
  if (scope != nullptr) return scope;
  const auto found = std::ranges::find(tables_, run.table_id, &TableScope::id);
  if (found == tables_.end()) {
    tables_.push_back(std::make_shared<TableScope>(cache_, run));
  } else {
    std::rotate(found, found + 1, tables_.end());
  }
  ++tables_.back()->runs;
  scope = std::make_shared<RunScope>(cache_, tables_.back());
  return scope;
}

void TaskRunner::Start(Attempt attempt) {
  absl::MutexLock lock(mutex_);
  std::shared_ptr<RunScope> scope = ScopeOf(*attempt.run);
  auto work = std::make_shared<Work>(std::move(attempt), std::move(scope), options_.memory_bytes);
  open_[work->attempt().id] = work.get();
  ++unreported_;
  queue_.push_back(std::move(work));
}

void TaskRunner::Cancel(uint64_t attempt) {
  absl::MutexLock lock(mutex_);
  if (const auto found = open_.find(attempt); found != open_.end()) found->second->Cancel();
}

void TaskRunner::EndRun(uint64_t run) {
  absl::MutexLock lock(mutex_);
  EndRunLocked(run);
}

void TaskRunner::EndRunLocked(uint64_t run) {
  auto node = runs_.extract(run);
  if (node.empty()) return;
  --node.mapped()->table->runs;
  ended_.push_back(std::move(node.mapped()));
  while (static_cast<size_t>(std::ranges::count(tables_, 0, &TableScope::runs)) >
         options_.idle_tables) {
    const auto oldest = std::ranges::find(tables_, 0, &TableScope::runs);
    ended_.push_back(std::move(*oldest));
    tables_.erase(oldest);
  }
}

int TaskRunner::ThreadsOf(const Work& work) const {
  return work.attempt().whole_worker ? options_.threads : 1;
}

void TaskRunner::Flush() {
  std::vector<std::shared_ptr<void>> ended;
  std::vector<std::shared_ptr<Work>> skipped;
  std::vector<std::shared_ptr<Work>> started;
  {
    absl::MutexLock lock(mutex_);
    ended.swap(ended_);
    for (std::shared_ptr<Work>& work : queue_) {
      if (work->cancelled()) skipped.push_back(std::move(work));
    }
    std::erase(queue_, nullptr);
    while (!queue_.empty() && busy_threads_ + ThreadsOf(*queue_.front()) <= options_.threads) {
      busy_threads_ += ThreadsOf(*queue_.front());
      started.push_back(std::move(queue_.front()));
      queue_.pop_front();
    }
  }
  ended.clear();
  for (std::shared_ptr<Work>& work : started) {
    // The pool calls a constant function; the box lets it give up the work before it reports.
    RunInPool([self = shared_from_this(), box = std::make_shared<std::shared_ptr<Work>>(std::move(
                                              work))] { self->Execute(std::move(*box)); });
  }
  for (std::shared_ptr<Work>& work : skipped) {
    Report(std::move(work), {.result = absl::CancelledError("the task was cancelled")});
  }
}

void TaskRunner::Execute(std::shared_ptr<Work> work) {
  const auto start = std::chrono::steady_clock::now();
  if (cache_.LimitOthers(work->user(), options_.memory_bytes - work->attempt().memory_bytes)) {
    // Small values leave holes that malloc keeps, and that this task's large ones could not use.
    malloc_trim(0);
  }
  Outcome outcome;
  try {
    outcome.result = options_.run(*work->attempt().task, *work);
  } catch (const std::bad_alloc&) {
    outcome.result = absl::ResourceExhaustedError("a worker ran out of memory");
  } catch (const std::exception& error) {
    outcome.result = absl::InternalError(absl::StrCat("a task failed: ", error.what()));
  }
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  outcome.threads = ThreadsOf(*work);
  cache_.Trim();
  {
    absl::MutexLock lock(mutex_);
    busy_threads_ -= ThreadsOf(*work);
  }
  Flush();
  Report(std::move(work), std::move(outcome));
}

void TaskRunner::Report(std::shared_ptr<Work> work, Outcome outcome) {
  outcome.attempt = work->attempt().id;
  {
    absl::MutexLock lock(mutex_);
    open_.erase(outcome.attempt);
  }
  options_.report(*work->attempt().task, std::move(outcome));
  work.reset();
  absl::MutexLock lock(mutex_);
  --unreported_;
}

void TaskRunner::Stop() {
  {
    absl::MutexLock lock(mutex_);
    for (const auto& [id, work] : open_) work->Cancel();
    while (!runs_.empty()) EndRunLocked(runs_.begin()->first);
  }
  Flush();
  const absl::MutexLock lock(mutex_,
                             absl::Condition(+[](int* open) { return *open == 0; }, &unreported_));
}

}  // namespace hornbeam
