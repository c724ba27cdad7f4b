#include "coordinator/trainer_api.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "coordinator/table_upload.h"
#include "core/model/model_file.h"
#include "core/util/hash.h"
#include "core/util/status.h"
#include "rpc/job_state.h"
#include "rpc/wire.h"

namespace hornbeam {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;
constexpr size_t kMaxOptionsBytes = 64 << 10;
constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;
constexpr absl::Duration kWatchSpacing = absl::Milliseconds(100);
// How soon a watch notices that its caller has gone.
constexpr absl::Duration kWatchPatience = absl::Seconds(1);

absl::Status CallerLeft() { return absl::CancelledError("the caller has gone"); }

// An option from a later release must not be passed over in silence, nor reach the model's bytes.
bool IsUnderstood(const google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (!reflection.GetUnknownFields(message).empty()) return false;
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  return std::ranges::all_of(fields, [&](const google::protobuf::FieldDescriptor* field) {
    if (field->is_repeated()) return true;
    if (field->message_type() != nullptr)
      return IsUnderstood(reflection.GetMessage(message, field));
    return field->enum_type() == nullptr || field->enum_type()->FindValueByNumber(
                                                reflection.GetEnumValue(message, field)) != nullptr;
  });
}

// Sorts as the jobs were created.
std::string PageKey(const v1::Job& job) {
  return absl::StrFormat("%012d.%09d-%s", job.create_time().seconds(), job.create_time().nanos(),
                         job.id());
}

v1::WorkerReport ToReport(const WorkerStatus& status) {
  v1::WorkerReport report;
  report.set_id(status.profile.info.id);
  report.set_name(status.profile.name);
  report.set_threads(status.profile.info.threads);
  report.set_memory_bytes(status.profile.info.memory_bytes);
  report.set_draining(status.draining);
  report.set_open_tasks(status.open_attempts);
  report.set_finished_tasks(status.finished_attempts);
  report.set_busy_seconds(status.busy_seconds);
  report.set_metrics_address(status.profile.metrics_address);
  return report;
}

}  // namespace

TrainerApi::TrainerApi(StateDir& state, Scheduler& scheduler, CoordinatorMetrics& metrics,
                       JobManagerOptions options)
    : state_(state),
      scheduler_(scheduler),
      metrics_(metrics),
      tables_(state, kTablesFolder, "table"),
      uploaded_models_(state, kUploadedModelsFolder, "model"),
      job_store_(state),
      jobs_(scheduler, job_store_, metrics, std::move(options)) {
  for (const v1::Job& job : job_store_.Recover()) {
    if (IsStateId(job.table_id())) tables_.Claim(job.table_id());
    jobs_.Restore(
        job, IsFinished(job) ? std::shared_ptr<const TableSource>() : OpenTable(job.table_id()));
  }
}

absl::StatusOr<std::shared_ptr<const TableSource>> TrainerApi::OpenTable(const std::string& id) {
  HB_ASSIGN_OR_RETURN(const std::string path, tables_.Find(id));
  absl::MutexLock lock(open_mutex_);
  absl::erase_if(open_tables_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const TableSource> table = open_tables_[id].lock();
  if (table == nullptr) {
    HB_ASSIGN_OR_RETURN(table, OpenTableFile(path));
    open_tables_[id] = table;
  }
  return table;
}

absl::Status TrainerApi::UploadTable(Source<v1::UploadTableRequest> next,
                                     v1::UploadTableResponse& response) {
  TableUpload upload(state_, tables_);
  for (v1::UploadTableRequest request;;) {
    HB_ASSIGN_OR_RETURN(const bool more, next(request));
    if (!more) break;
    metrics_.CountBytes(Traffic::kUpload, request.ByteSizeLong());
    HB_RETURN_IF_ERROR(upload.Add(request));
  }
  HB_ASSIGN_OR_RETURN(response, upload.Finish());
  return absl::OkStatus();
}

absl::Status TrainerApi::GetTable(const v1::GetTableRequest& request,
                                  v1::GetTableResponse& response) {
  HB_ASSIGN_OR_RETURN(const auto table, OpenTable(request.table_id()));
  *response.mutable_info() = table->info();
  return absl::OkStatus();
}

absl::Status TrainerApi::CreateJob(const v1::CreateJobRequest& request,
                                   v1::CreateJobResponse& response) {
  if (request.request_id().size() > kMaxRequestIdBytes) {
    return BadInput("a request id takes at most ", kMaxRequestIdBytes, " bytes");
  }
  if (request.options().ByteSizeLong() > kMaxOptionsBytes)
    return BadInput("the options are too long");
  if (!IsUnderstood(request)) {
    return BadInput("the request has an option or a value that this coordinator does not know");
  }
  v1::Job job;
  job.set_table_id(request.table_id());
  *job.mutable_options() = request.options();
  job.set_plan(request.plan());
  job.set_request_id(request.request_id());

  HB_RETURN_IF_ERROR(tables_.Hold(job.table_id()).status());
  absl::StatusOr<JobManager::Created> created = Submit(job);
  if (!created.ok() || !created->is_new) tables_.Release(job.table_id(), /*remove_if_last=*/false);
  HB_RETURN_IF_ERROR(created.status());
  *response.mutable_job() = std::move(created->job);
  return absl::OkStatus();
}

absl::StatusOr<JobManager::Created> TrainerApi::Submit(const v1::Job& request) {
  HB_ASSIGN_OR_RETURN(auto table, OpenTable(request.table_id()));
  HB_RETURN_IF_ERROR(ResolveJobOptions(table->info(), request.options()).status());
  return jobs_.Create(request, std::move(table));
}

absl::Status TrainerApi::GetJob(const v1::GetJobRequest& request, v1::GetJobResponse& response) {
  HB_ASSIGN_OR_RETURN(*response.mutable_job(), jobs_.Get(request.job_id()));
  return absl::OkStatus();
}

absl::Status TrainerApi::ListJobs(const v1::ListJobsRequest& request,
                                  v1::ListJobsResponse& response) {
  if (request.page_size() < 0) return BadInput("page_size may not be negative");
  const size_t size =
      request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kMaxPageSize);
  std::map<std::string, v1::Job, std::greater<>> page;
  size_t left = 0;
  jobs_.ForEach([&](const v1::Job& job) {
    std::string key = PageKey(job);
    if (!request.page_token().empty() && key >= request.page_token()) return;
    if (++left > size) {
      if (key < page.rbegin()->first) return;
      page.erase(std::prev(page.end()));
    }
    page.emplace(std::move(key), job);
  });
  if (left > size) response.set_next_page_token(page.rbegin()->first);
  for (auto& [key, job] : page) *response.add_jobs() = std::move(job);
  return absl::OkStatus();
}

absl::Status TrainerApi::WatchJob(const v1::WatchJobRequest& request,
                                  Sink<v1::WatchJobResponse> send,
                                  absl::FunctionRef<bool()> abandoned) {
  v1::WatchJobResponse response;
  uint64_t version = 0;
  do {
    const uint64_t sent = version;
    HB_ASSIGN_OR_RETURN(*response.mutable_job(),
                        jobs_.Wait(request.job_id(), version, kWatchSpacing, kWatchPatience));
    if (version == sent ? abandoned() : !send(response)) return CallerLeft();
  } while (!IsFinished(response.job()));
  return absl::OkStatus();
}

absl::Status TrainerApi::CancelJob(const v1::CancelJobRequest& request,
                                   v1::CancelJobResponse& response) {
  HB_ASSIGN_OR_RETURN(*response.mutable_job(), jobs_.Cancel(request.job_id()));
  return absl::OkStatus();
}

absl::Status TrainerApi::DeleteJob(const v1::DeleteJobRequest& request, v1::DeleteJobResponse&) {
  HB_ASSIGN_OR_RETURN(const v1::Job job, jobs_.Delete(request.job_id()));
  loaded_models_.Unload(job.id());
  tables_.Release(job.table_id(), /*remove_if_last=*/true);
  return absl::OkStatus();
}

absl::StatusOr<std::string> TrainerApi::ModelOfJob(const std::string& job_id) {
  HB_ASSIGN_OR_RETURN(const v1::Job job, jobs_.Get(job_id));
  if (job.state() == v1::JOB_STATE_SUCCEEDED) return job_store_.ModelPath(job.id());
  return absl::FailedPreconditionError(
      absl::StrCat("job ", job.id(), " has no model: its state is ", JobStateName(job.state())));
}

absl::Status TrainerApi::DownloadModel(const v1::DownloadModelRequest& request,
                                       Sink<v1::DownloadModelResponse> send) {
  HB_ASSIGN_OR_RETURN(const std::string path, ModelOfJob(request.job_id()));
  v1::DownloadModelResponse response;
  absl::Status status = ReadFileInChunks(path, [&](std::string_view chunk) {
    response.set_data(chunk);
    metrics_.CountBytes(Traffic::kModels, chunk.size());
    return send(response) ? absl::OkStatus() : CallerLeft();
  });
  if (status.ok() || absl::IsCancelled(status)) return status;
  return absl::DataLossError("the coordinator's copy of the model cannot be read");
}

absl::Status TrainerApi::UploadModel(Source<v1::UploadModelRequest> next,
                                     v1::UploadModelResponse& response) {
  StateFile file(state_);
  ModelReader reader;
  Hasher hasher;
  for (v1::UploadModelRequest request;;) {
    HB_ASSIGN_OR_RETURN(const bool more, next(request));
    if (!more) break;
    metrics_.CountBytes(Traffic::kModels, request.data().size());
    HB_RETURN_IF_ERROR(file.Write(request.data()));
    HB_RETURN_IF_ERROR(reader.Add(request.data()));
    hasher.Add(request.data());
  }
  HB_RETURN_IF_ERROR(reader.Finish().status());
  response.set_model_id(hasher.HexDigest());
  return uploaded_models_.Put(response.model_id(), file);
}

absl::Status TrainerApi::Predict(const v1::PredictRequest& request, v1::PredictResponse& response) {
  const auto start = std::chrono::steady_clock::now();
  if (request.model_case() == v1::PredictRequest::MODEL_NOT_SET) {
    return BadInput("give job_id or model_id");
  }
  HB_ASSIGN_OR_RETURN(const std::string path, request.has_job_id()
                                                  ? ModelOfJob(request.job_id())
                                                  : uploaded_models_.Find(request.model_id()));
  HB_ASSIGN_OR_RETURN(const int64_t rows, loaded_models_.Predict(path, request, response));
  metrics_.ObservePrediction(
      rows, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return absl::OkStatus();
}

absl::Status TrainerApi::GetStatus(const v1::GetStatusRequest&, v1::GetStatusResponse& response) {
  response.set_protocol_version(kProtocolVersion);
  for (const WorkerStatus& worker :
       scheduler_.Read([](const TaskSchedule& s) { return s.Workers(); })) {
    *response.add_workers() = ToReport(worker);
  }
  jobs_.ForEach([&](const v1::Job& job) {
    if (IsFinished(job)) return response.set_finished_jobs(response.finished_jobs() + 1);
    if (job.state() == v1::JOB_STATE_QUEUED)
      return response.set_queued_jobs(response.queued_jobs() + 1);
    response.set_running_jobs(response.running_jobs() + 1);
  });
  response.set_state_bytes(state_.used_bytes());
  response.set_state_quota_bytes(state_.quota_bytes());
  return absl::OkStatus();
}

void TrainerApi::Expire(absl::Duration lifetime) {
  tables_.Expire(lifetime);
  for (const std::string& id : uploaded_models_.Expire(lifetime)) loaded_models_.Unload(id);
}

}  // namespace hornbeam
