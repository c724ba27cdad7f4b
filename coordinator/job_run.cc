#include "coordinator/job_run.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "core/util/status.h"
#include "google/protobuf/util/time_util.h"
#include "rpc/event_log.h"
#include "rpc/random_id.h"

namespace hornbeam {
namespace {

// The checkpoint that counts the coordinator's deaths since the job last saved one of its own.
constexpr char kRestarts[] = ".restarts";
constexpr int kMaxRestarts = 25;

}  // namespace

// Shared with the attempts that read it, which may outlive the run.
class JobRun::Values {
 public:
  void Set(std::string_view name, std::string value) {
    auto shared = std::make_shared<const std::string>(std::move(value));
    absl::MutexLock lock(mutex_);
    values_[name] = std::move(shared);
  }

  void Erase(std::string_view name) {
    absl::MutexLock lock(mutex_);
    values_.erase(name);
  }

  absl::StatusOr<std::shared_ptr<const std::string>> Get(std::string_view name) {
    absl::MutexLock lock(mutex_);
    const auto found = values_.find(name);
    if (found != values_.end()) return found->second;
    return absl::InternalError(absl::StrCat("a task asked for the unpublished value ", name));
  }

 private:
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<const std::string>> values_
      ABSL_GUARDED_BY(mutex_);
};

JobRun::JobRun(Scheduler& scheduler, JobStore& store, JobRunOptions options)
    : scheduler_(scheduler),
      store_(store),
      options_(std::move(options)),
      id_(RandomId()),
      values_(std::make_shared<Values>()),
      must_gather_(options_.resumes) {
  auto data = std::make_shared<RunData>(
      RunData{.run = id_,
              .job_id = options_.job_id,
              .table_id = options_.table_id,
              .table = options_.table,
              .fetch = [values = values_](std::string_view name) { return values->Get(name); }});
  scheduler_.Apply([&](TaskSchedule& schedule) { schedule.AddRun(std::move(data)); });
}

JobRun::~JobRun() {
  scheduler_.Apply([&](TaskSchedule& schedule) { schedule.RemoveRun(id_); });
}

void JobRun::Stop() {
  stopped_ = true;
  scheduler_.Apply([&](TaskSchedule& schedule) {
    schedule.FailRun(id_, absl::CancelledError("the job was stopped"));
  });
}

absl::StatusOr<std::vector<WorkerInfo>> JobRun::Workers() {
  while (true) {
    if (scheduler_.Read([](const TaskSchedule& s) { return s.UsableWorkers().empty(); })) {
      must_gather_ = true;
    }
    HB_ASSIGN_OR_RETURN(std::vector<WorkerInfo> workers, scheduler_.PollWorkers(id_));
    SetWaitingReason(workers.empty() ? kNoWorkers : "");
    if (workers.empty()) continue;
    if (!std::exchange(must_gather_, false)) return workers;
    absl::SleepFor(options_.gathering_time);
  }
}

TaskId JobRun::Submit(v1::Task task, const Placement& placement) {
  return scheduler_.Apply(
      [&](TaskSchedule& schedule) { return schedule.Submit(id_, std::move(task), placement); });
}

absl::StatusOr<std::optional<FinishedTask>> JobRun::Poll() {
  HB_ASSIGN_OR_RETURN(std::optional<FinishedTask> task, scheduler_.PollTask(id_));
  const auto reason = [&](const TaskSchedule& s) { return s.StatusOf(id_).waiting_reason; };
  SetWaitingReason(task ? "" : scheduler_.Read(reason));
  return task;
}

void JobRun::SetWaitingReason(const std::string& reason) {
  if (reason == waiting_reason_) return;
  waiting_reason_ = reason;
  if (!reason.empty()) LogEvent("job_waiting", {{"job", options_.job_id}, {"reason", reason}});
  options_.update([&](v1::Job& job) { job.set_waiting_reason(reason); });
}

void JobRun::Publish(std::string_view name, std::string value) {
  values_->Set(name, std::move(value));
}

void JobRun::Withdraw(std::string_view name) { values_->Erase(name); }

bool JobRun::CheckpointDue() {
  const auto now = std::chrono::steady_clock::now();
  if (absl::FromChrono(now - last_checkpoint_) < options_.checkpoint_interval) return false;
  last_checkpoint_ = now;
  return true;
}

absl::Status JobRun::Save(std::string_view name, std::string_view bytes) {
  if (options_.checkpoint_interval == absl::InfiniteDuration()) return absl::OkStatus();
  HB_RETURN_IF_ERROR(store_.SaveCheckpoint(options_.job_id, name, bytes));
  // Counted from the end of the write, so that a slow disk cannot take all of the driver's time.
  last_checkpoint_ = std::chrono::steady_clock::now();
  options_.update([](v1::Job& job) {
    *job.mutable_checkpoint_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  });
  return ForgetRestarts();
}

absl::StatusOr<std::optional<std::string>> JobRun::Load(std::string_view name) {
  return store_.LoadCheckpoint(options_.job_id, name);
}

absl::Status JobRun::CountRestart() {
  if (!options_.resumes) return absl::OkStatus();
  HB_ASSIGN_OR_RETURN(const std::optional<std::string> count, Load(kRestarts));
  if (!count || !absl::SimpleAtoi(*count, &restarts_)) restarts_ = 0;
  if (++restarts_ >= kMaxRestarts) {
    return absl::AbortedError(
        absl::StrCat("the coordinator died ", restarts_,
                     " times in a row while running this job; check its memory"));
  }
  return store_.SaveCheckpoint(options_.job_id, kRestarts, absl::StrCat(restarts_));
}

absl::Status JobRun::ForgetRestarts() {
  if (std::exchange(restarts_, 0) == 0) return absl::OkStatus();
  return store_.SaveCheckpoint(options_.job_id, kRestarts, "0");
}

double JobRun::task_seconds() const {
  return scheduler_.Read([&](const TaskSchedule& s) { return s.StatusOf(id_).task_seconds; });
}

void JobRun::Report(const Progress& progress) {
  v1::JobProgress message;
  message.set_unit(progress.unit);
  message.set_done(progress.done);
  message.set_total(progress.total);
  message.set_rows(progress.rows);
  if (progress.training_loss) message.set_training_loss(*progress.training_loss);
  if (progress.validation_loss) message.set_validation_loss(*progress.validation_loss);
  options_.update([&](v1::Job& job) { *job.mutable_progress() = std::move(message); });
}

void JobRun::Notice(std::string_view text) {
  options_.update([&](v1::Job& job) {
    if (std::ranges::count(job.notices(), text) == 0) job.add_notices(text);
  });
}

}  // namespace hornbeam
