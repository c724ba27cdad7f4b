// What the public API does, apart from gRPC: trainer_service.cc adds tokens and streams.
// trainer.proto describes each call.
#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "coordinator/disk_job_store.h"
#include "coordinator/job_manager.h"
#include "coordinator/prediction.h"
#include "coordinator/shelf.h"
#include "hornbeam/v1/trainer.pb.h"

namespace hornbeam {

// Thread-safe. Requests may hold anything.
class TrainerApi {
 public:
  // Fills in the next request and returns true, returns false at the end, or fails if the stream
  // did.
  template <typename Request>
  using Source = absl::FunctionRef<absl::StatusOr<bool>(Request&)>;
  // Returns false once the caller has gone.
  template <typename Response>
  using Sink = absl::FunctionRef<bool(const Response&)>;

  // Takes up the jobs in `state`.
  TrainerApi(StateDir& state, Scheduler& scheduler, CoordinatorMetrics& metrics,
             JobManagerOptions options);

  absl::Status UploadTable(Source<v1::UploadTableRequest> next, v1::UploadTableResponse& response);
  absl::Status GetTable(const v1::GetTableRequest& request, v1::GetTableResponse& response);
  absl::Status CreateJob(const v1::CreateJobRequest& request, v1::CreateJobResponse& response);
  absl::Status GetJob(const v1::GetJobRequest& request, v1::GetJobResponse& response);
  absl::Status ListJobs(const v1::ListJobsRequest& request, v1::ListJobsResponse& response);
  absl::Status WatchJob(const v1::WatchJobRequest& request, Sink<v1::WatchJobResponse> send,
                        absl::FunctionRef<bool()> abandoned);
  absl::Status CancelJob(const v1::CancelJobRequest& request, v1::CancelJobResponse& response);
  absl::Status DeleteJob(const v1::DeleteJobRequest& request, v1::DeleteJobResponse& response);
  absl::Status DownloadModel(const v1::DownloadModelRequest& request,
                             Sink<v1::DownloadModelResponse> send);
  absl::Status UploadModel(Source<v1::UploadModelRequest> next, v1::UploadModelResponse& response);
  absl::Status Predict(const v1::PredictRequest& request, v1::PredictResponse& response);
  absl::Status GetStatus(const v1::GetStatusRequest& request, v1::GetStatusResponse& response);

  // Removes the tables and uploaded models that have not been used in `lifetime`.
  void Expire(absl::Duration lifetime);
  JobManager& jobs() { return jobs_; }

 private:
  absl::StatusOr<std::shared_ptr<const TableSource>> OpenTable(const std::string& id);
  absl::StatusOr<JobManager::Created> Submit(const v1::Job& request);
  absl::StatusOr<std::string> ModelOfJob(const std::string& job_id);

  StateDir& state_;
  Scheduler& scheduler_;
  CoordinatorMetrics& metrics_;
  // Each job holds its table until the job is deleted.
  Shelf tables_;
  Shelf uploaded_models_;
  LoadedModels loaded_models_;
  DiskJobStore job_store_;

  // So that the jobs on one table share its index.
  absl::Mutex open_mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<const TableSource>> open_tables_
      ABSL_GUARDED_BY(open_mutex_);

  JobManager jobs_;
};

}  // namespace hornbeam
