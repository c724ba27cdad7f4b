// One run of a job's driver: the JobContext over the scheduler and the job store.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "coordinator/job_context.h"
#include "coordinator/job_store.h"
#include "coordinator/scheduler.h"
#include "core/table/stoppable_table.h"

namespace hornbeam {

struct JobRunOptions {
  std::string job_id;
  std::string table_id;
  std::shared_ptr<const TableSource> table;
  v1::Plan plan = v1::PLAN_UNSPECIFIED;
  // Infinite where nothing is kept.
  absl::Duration checkpoint_interval = absl::InfiniteDuration();
  // Workers tend to arrive together. A run that had to wait for the first, or that `resumes` after
  // a restart, gives the others this long before its driver plans.
  absl::Duration gathering_time;
  bool resumes = false;
  // Applies a change to the job that clients see.
  std::function<void(absl::FunctionRef<void(v1::Job&)>)> update;
};

// Only Stop may be called from another thread than the driver's.
class JobRun final : public JobContext {
 public:
  JobRun(Scheduler& scheduler, JobStore& store, JobRunOptions options);
  ~JobRun() override;

  const TableSource& table() const override { return table_; }
  v1::Plan plan() const override { return options_.plan; }
  absl::StatusOr<std::vector<WorkerInfo>> Workers() override;
  TaskId Submit(v1::Task task, const Placement& placement) override;
  absl::StatusOr<std::optional<FinishedTask>> Poll() override;
  void Publish(std::string_view name, std::string value) override;
  void Withdraw(std::string_view name) override;
  bool keeps_checkpoints() const override {
    return options_.checkpoint_interval != absl::InfiniteDuration();
  }
  bool CheckpointDue() override;
  absl::Status Save(std::string_view name, std::string_view bytes) override;
  absl::StatusOr<std::optional<std::string>> Load(std::string_view name) override;
  void Report(const Progress& progress) override;
  void Notice(std::string_view text) override;

  // Recalls the run's tasks, and makes the driver's next wait or read fail.
  void Stop();
  // Fails a job that the coordinator keeps dying under. Call it before the driver.
  absl::Status CountRestart();
  // The coordinator is stopping of its own accord, or the job has moved on.
  absl::Status ForgetRestarts();

  double task_seconds() const;

 private:
  class Values;

  void SetWaitingReason(const std::string& reason);

  Scheduler& scheduler_;
  JobStore& store_;
  const JobRunOptions options_;
  std::atomic<bool> stopped_ = false;
  const StoppableTable table_{*options_.table, stopped_};
  const uint64_t id_;
  const std::shared_ptr<Values> values_;
  std::chrono::steady_clock::time_point last_checkpoint_ = std::chrono::steady_clock::now();
  std::string waiting_reason_;
  bool must_gather_;
  int restarts_ = 0;
};

}  // namespace hornbeam
