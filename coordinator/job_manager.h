// Every job that the coordinator knows: the queue, the drivers' threads and each job's state.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "coordinator/job_store.h"
#include "coordinator/metrics.h"
#include "coordinator/scheduler.h"
#include "coordinator/training.h"

namespace hornbeam {

class JobRun;

inline constexpr size_t kMaxQueuedJobs = 10'000;

struct JobManagerOptions {
  size_t max_running_jobs = 16;
  // See JobRunOptions.
  absl::Duration checkpoint_interval = absl::InfiniteDuration();
  absl::Duration gathering_time;
  std::function<absl::StatusOr<v1::Model>(JobContext&, const v1::TrainOptions&)> train = Train;
};

// Thread-safe. A job's creation and its end reach the store before any caller hears of them.
class JobManager {
 public:
  struct Created {
    v1::Job job;
    // False if an earlier request made it.
    bool is_new = true;
  };

  JobManager(Scheduler& scheduler, JobStore& store, CoordinatorMetrics& metrics,
             JobManagerOptions options);
  ~JobManager() { Shutdown(); }

  // Takes the table id, options, plan and request id of `request`. If a job already has that
  // request id, returns it. `table` is held until the job ends.
  absl::StatusOr<Created> Create(const v1::Job& request, std::shared_ptr<const TableSource> table);
  // Takes up a job from the store, oldest first. `table` matters only if the job is unfinished.
  void Restore(v1::Job job, const absl::StatusOr<std::shared_ptr<const TableSource>>& table);

  absl::StatusOr<v1::Job> Get(const std::string& id) const;
  // Calls `visit` for every job, in no order, under the manager's lock.
  void ForEach(absl::FunctionRef<void(const v1::Job&)> visit) const;
  // Returns the job once it has changed since `version`, which it updates, or after `timeout`.
  // Start with a version of 0. Changes come no closer than `spacing`, except the job's end.
  absl::StatusOr<v1::Job> Wait(const std::string& id, uint64_t& version, absl::Duration spacing,
                               absl::Duration timeout) const;

  // A finished job stays as it is.
  absl::StatusOr<v1::Job> Cancel(const std::string& id);
  // Refuses an unfinished job. Returns the job that was deleted.
  absl::StatusOr<v1::Job> Delete(const std::string& id);

  // Stops the drivers and leaves their jobs unfinished in the store. Waits then fail.
  void Shutdown();

 private:
  struct Record;
  using RecordPtr = std::shared_ptr<Record>;

  absl::StatusOr<RecordPtr> Find(const std::string& id) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  RecordPtr Add(v1::Job job, std::shared_ptr<const TableSource> table, bool resumes);
  void RunJobs();
  void Drive(Record& record);
  absl::Status TrainAndSave(Record& record, JobRun& run);
  void Update(Record& record, absl::FunctionRef<void(v1::Job&)> change);
  void End(Record& record, v1::JobState state, const absl::Status& error);

  Scheduler& scheduler_;
  JobStore& store_;
  CoordinatorMetrics& metrics_;
  const JobManagerOptions options_;

  // Orders the changes that reach the store, so that readers never wait for a disk.
  absl::Mutex store_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, RecordPtr> jobs_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::string> job_by_request_ ABSL_GUARDED_BY(mutex_);
  std::deque<RecordPtr> queue_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace hornbeam
