#include "coordinator/job_manager.h"

#include <exception>
#include <new>
#include <utility>

#include "coordinator/job_run.h"
#include "core/table/value_format.h"
#include "core/util/status.h"
#include "google/protobuf/util/message_differencer.h"
#include "google/protobuf/util/time_util.h"
#include "rpc/event_log.h"
#include "rpc/job_state.h"
#include "rpc/random_id.h"

namespace hornbeam {
namespace {

using google::protobuf::util::TimeUtil;

absl::Status Stopping() { return absl::UnavailableError("the coordinator is stopping"); }

bool AsksTheSame(const v1::Job& a, const v1::Job& b) {
  return a.table_id() == b.table_id() && a.plan() == b.plan() &&
         google::protobuf::util::MessageDifferencer::Equals(a.options(), b.options());
}

}  // namespace

// Guarded by the manager's mutex.
struct JobManager::Record {
  v1::Job job;
  uint64_t version = 1;
  std::shared_ptr<const TableSource> table;
  bool resumes = false;
  // A thread has taken it from the queue and may still write to the store.
  bool driving = false;
  // Set ahead of the state, which has to wait for the disk.
  bool cancelled = false;
  std::shared_ptr<JobRun> run;
};

JobManager::JobManager(Scheduler& scheduler, JobStore& store, CoordinatorMetrics& metrics,
                       JobManagerOptions options)
    : scheduler_(scheduler), store_(store), metrics_(metrics), options_(std::move(options)) {}

absl::StatusOr<JobManager::Created> JobManager::Create(const v1::Job& request,
                                                       std::shared_ptr<const TableSource> table) {
  absl::MutexLock store_lock(store_mutex_);
  {
    absl::MutexLock lock(mutex_);
    if (stopping_) return Stopping();
    if (const auto found = job_by_request_.find(request.request_id());
        found != job_by_request_.end()) {
      const v1::Job& earlier = jobs_.at(found->second)->job;
      if (AsksTheSame(earlier, request)) return Created{earlier, /*is_new=*/false};
      return absl::AlreadyExistsError(absl::StrCat(
          "job ", earlier.id(), " has this request id, with another table or other options"));
    }
    if (queue_.size() >= kMaxQueuedJobs) {
      return absl::ResourceExhaustedError(
          absl::StrCat(kMaxQueuedJobs, " jobs are queued already, which is the limit"));
    }
  }
  v1::Job job = request;
  job.set_id(RandomHex(6));
  job.set_state(v1::JOB_STATE_QUEUED);
  *job.mutable_create_time() = TimeUtil::GetCurrentTime();
  HB_RETURN_IF_ERROR(store_.SaveJob(job));
  metrics_.CountJob(job.state());
  LogEvent("job_queued", {{"job", job.id()}, {"table", job.table_id()}});
  Add(job, std::move(table), /*resumes=*/false);
  return Created{std::move(job)};
}

void JobManager::Restore(v1::Job job,
                         const absl::StatusOr<std::shared_ptr<const TableSource>>& table) {
  if (!IsFinished(job)) LogEvent("job_restored", {{"job", job.id()}});
  const RecordPtr record = Add(std::move(job), table.value_or(nullptr), /*resumes=*/true);
  if (!table.ok()) End(*record, v1::JOB_STATE_FAILED, table.status());
}

JobManager::RecordPtr JobManager::Add(v1::Job job, std::shared_ptr<const TableSource> table,
                                      bool resumes) {
  auto record = std::make_shared<Record>(Record{.job = std::move(job), .resumes = resumes});
  absl::MutexLock lock(mutex_);
  jobs_[record->job.id()] = record;
  if (!record->job.request_id().empty())
    job_by_request_[record->job.request_id()] = record->job.id();
  if (IsFinished(record->job) || table == nullptr || stopping_) return record;

  record->table = std::move(table);
  queue_.push_back(record);
  const size_t wanted = running_ + queue_.size();
  if (wanted > options_.max_running_jobs) {
    record->job.set_waiting_reason(absl::StrCat("earlier jobs fill all ", options_.max_running_jobs,
                                                " of the coordinator's places"));
  }
  if (threads_.size() < std::min(wanted, options_.max_running_jobs)) {
    threads_.emplace_back([this] { RunJobs(); });
  }
  return record;
}

void JobManager::RunJobs() {
  const auto has_work = [this] { return stopping_ || !queue_.empty(); };
  while (true) {
    RecordPtr record;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      if (stopping_) return;
      record = std::move(queue_.front());
      queue_.pop_front();
      record->driving = true;
      ++running_;
    }
    Drive(*record);
    absl::MutexLock lock(mutex_);
    record->driving = false;
    --running_;
  }
}

void JobManager::Drive(Record& record) {
  JobRunOptions options = {.checkpoint_interval = options_.checkpoint_interval,
                           .gathering_time = options_.gathering_time,
                           .update = [this, &record](auto change) { Update(record, change); }};
  {
    absl::MutexLock lock(mutex_);
    options.job_id = record.job.id();
    options.table_id = record.job.table_id();
    options.table = std::move(record.table);
    options.plan = record.job.plan();
    options.resumes = record.resumes;
  }
  const std::string id = options.job_id;
  const auto run = std::make_shared<JobRun>(scheduler_, store_, std::move(options));
  {
    absl::MutexLock lock(mutex_);
    if (stopping_ || record.cancelled) return;
    record.run = run;
  }
  metrics_.CountJob(v1::JOB_STATE_RUNNING);
  LogEvent("job_running", {{"job", id}});

  absl::Status status;
  try {
    status = TrainAndSave(record, *run);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("the coordinator ran out of memory");
  } catch (const std::exception& error) {
    status = absl::InternalError(absl::StrCat("the job's driver failed: ", error.what()));
  }
  const double task_seconds = run->task_seconds();
  bool resume_later = false;
  v1::JobState state = status.ok() ? v1::JOB_STATE_SUCCEEDED : v1::JOB_STATE_FAILED;
  {
    absl::MutexLock lock(mutex_);
    record.run = nullptr;
    record.job.set_task_seconds(task_seconds);
    resume_later = stopping_ && absl::IsCancelled(status) && !record.cancelled;
    if (record.cancelled) state = v1::JOB_STATE_CANCELLED;
  }
  if (resume_later) return run->ForgetRestarts().IgnoreError();
  End(record, state, status);
  store_.DeleteCheckpoints(id);
}

absl::Status JobManager::TrainAndSave(Record& record, JobRun& run) {
  v1::Job started;
  Update(record, [&](v1::Job& job) {
    job.set_state(v1::JOB_STATE_RUNNING);
    job.clear_waiting_reason();
    *job.mutable_start_time() = TimeUtil::GetCurrentTime();
    started = job;
  });
  if (started.id().empty()) return absl::CancelledError();
  HB_RETURN_IF_ERROR(run.CountRestart());
  HB_ASSIGN_OR_RETURN(v1::Model model, options_.train(run, started.options()));
  HB_ASSIGN_OR_RETURN(const int64_t bytes, store_.SaveModel(started.id(), std::move(model)));
  Update(record, [&](v1::Job& job) { job.set_model_bytes(bytes); });
  return absl::OkStatus();
}

// A cancelled job's driver may go on for a moment; what it says then is dropped.
void JobManager::Update(Record& record, absl::FunctionRef<void(v1::Job&)> change) {
  absl::MutexLock lock(mutex_);
  if (IsFinished(record.job)) return;
  const int64_t rows = record.job.progress().rows();
  change(record.job);
  ++record.version;
  if (const int64_t more = record.job.progress().rows() - rows; more > 0) metrics_.CountRows(more);
}

void JobManager::End(Record& record, v1::JobState state, const absl::Status& error) {
  absl::MutexLock store_lock(store_mutex_);
  v1::Job job;
  {
    absl::MutexLock lock(mutex_);
    if (IsFinished(record.job)) return;
    job = record.job;
  }
  job.set_state(state);
  job.clear_waiting_reason();
  *job.mutable_end_time() = TimeUtil::GetCurrentTime();
  if (state == v1::JOB_STATE_FAILED) *job.mutable_error() = ToJobError(error);
  if (!store_.SaveJob(job).ok()) {
    // The disk may be full. If this does not mend it, a restart only runs the job once more.
    store_.DeleteCheckpoints(job.id());
    if (const absl::Status saved = store_.SaveJob(job); !saved.ok()) {
      LogEvent("job_not_saved", {{"job", job.id()}, {"error", saved.message()}});
    }
  }
  metrics_.CountJob(state);
  LogEvent("job_ended",
           {{"job", job.id()}, {"state", JobStateName(state)}, {"error", job.error().message()}});
  absl::MutexLock lock(mutex_);
  record.job = std::move(job);
  ++record.version;
}

absl::StatusOr<JobManager::RecordPtr> JobManager::Find(const std::string& id) const {
  const auto found = jobs_.find(id);
  if (found == jobs_.end())
    return absl::NotFoundError(absl::StrCat("there is no job ", Quoted(id)));
  return found->second;
}

absl::StatusOr<v1::Job> JobManager::Get(const std::string& id) const {
  absl::MutexLock lock(mutex_);
  HB_ASSIGN_OR_RETURN(const RecordPtr record, Find(id));
  return record->job;
}

void JobManager::ForEach(absl::FunctionRef<void(const v1::Job&)> visit) const {
  absl::MutexLock lock(mutex_);
  for (const auto& [id, record] : jobs_) visit(record->job);
}

absl::StatusOr<v1::Job> JobManager::Wait(const std::string& id, uint64_t& version,
                                         absl::Duration spacing, absl::Duration timeout) const {
  absl::MutexLock lock(mutex_);
  HB_ASSIGN_OR_RETURN(const RecordPtr record, Find(id));
  const auto over = [&] { return stopping_ || IsFinished(record->job); };
  const auto changed = [&] { return over() || record->version != version; };
  if (version != 0) mutex_.AwaitWithTimeout(absl::Condition(&over), spacing);
  mutex_.AwaitWithTimeout(absl::Condition(&changed), timeout);
  if (stopping_ && !IsFinished(record->job)) return Stopping();
  version = record->version;
  return record->job;
}

absl::StatusOr<v1::Job> JobManager::Cancel(const std::string& id) {
  RecordPtr record;
  std::shared_ptr<JobRun> run;
  bool was_queued = false;
  {
    absl::MutexLock lock(mutex_);
    HB_ASSIGN_OR_RETURN(record, Find(id));
    record->cancelled = true;
    was_queued = std::erase(queue_, record) > 0;
    if (was_queued) record->table = nullptr;
    run = record->run;
  }
  // The workers are freed first, as a busy disk can take seconds.
  if (run != nullptr) run->Stop();
  End(*record, v1::JOB_STATE_CANCELLED, absl::OkStatus());
  if (was_queued) store_.DeleteCheckpoints(id);
  absl::MutexLock lock(mutex_);
  return record->job;
}

absl::StatusOr<v1::Job> JobManager::Delete(const std::string& id) {
  {
    absl::MutexLock lock(mutex_);
    HB_ASSIGN_OR_RETURN(const RecordPtr record, Find(id));
    if (!IsFinished(record->job)) {
      return absl::FailedPreconditionError(absl::StrCat("job ", id, " is still ",
                                                        JobStateName(record->job.state()),
                                                        "; cancel it before deleting it"));
    }
    const auto driver_gone = [&] { return !record->driving; };
    mutex_.Await(absl::Condition(&driver_gone));
  }
  absl::MutexLock store_lock(store_mutex_);
  HB_ASSIGN_OR_RETURN(v1::Job job, Get(id));
  HB_RETURN_IF_ERROR(store_.DeleteJob(id));
  LogEvent("job_deleted", {{"job", id}});
  absl::MutexLock lock(mutex_);
  jobs_.erase(id);
  job_by_request_.erase(job.request_id());
  return job;
}

void JobManager::Shutdown() {
  std::vector<std::shared_ptr<JobRun>> runs;
  std::vector<std::thread> threads;
  {
    absl::MutexLock lock(mutex_);
    stopping_ = true;
    threads.swap(threads_);
    for (const auto& [id, record] : jobs_) {
      if (record->run != nullptr) runs.push_back(record->run);
    }
  }
  for (const std::shared_ptr<JobRun>& run : runs) run->Stop();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace hornbeam
