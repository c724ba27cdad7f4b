#include "coordinator/disk_job_store.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/model/model_file.h"
#include "core/util/status.h"
#include "google/protobuf/util/time_util.h"
#include "rpc/event_log.h"
#include "rpc/job_state.h"
#include "rpc/task_link.h"

namespace hornbeam {
namespace {

using Name = std::filesystem::path;

constexpr uint64_t kCheckpointSalt = kCheckpointVersion;

// Stands in for a job whose record cannot be read, so that it can be seen and deleted. It is never
// saved: the fault may be one that passes.
v1::Job UnreadableJob(const std::string& id) {
  v1::Job job;
  job.set_id(id);
  job.set_state(v1::JOB_STATE_FAILED);
  *job.mutable_create_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  *job.mutable_error() = ToJobError(absl::DataLossError(
      "the coordinator's record of this job cannot be read; delete the job and train again"));
  return job;
}

Name CheckpointName(const std::string& job_id, std::string_view name) {
  return Name(kCheckpointsFolder) / job_id / absl::BytesToHexString(name);
}

}  // namespace

std::vector<v1::Job> DiskJobStore::Recover() {
  std::vector<v1::Job> jobs;
  for (const std::string& id : state_.List(kJobsFolder)) {
    const absl::StatusOr<std::string> record = state_.ReadRecord(Name(kJobsFolder) / id, 0);
    if (v1::Job job; record.ok() && job.ParseFromString(*record) && job.id() == id) {
      if (IsFinished(job) || !CheckpointsAreSound(id)) DeleteCheckpoints(id);
      jobs.push_back(std::move(job));
    } else {
      LogEvent("job_unreadable", {{"job", id}, {"error", record.status().message()}});
      if (IsStateId(id)) jobs.push_back(UnreadableJob(id));
    }
  }
  for (const char* folder : {kModelsFolder, kCheckpointsFolder}) {
    for (const std::string& id : state_.List(folder)) {
      // A record that merely cannot be seen must not cost a model.
      std::error_code unknown;
      if (std::filesystem::exists(state_.PathOf(Name(kJobsFolder) / id), unknown) || unknown)
        continue;
      state_.Remove(Name(folder) / id).IgnoreError();
    }
  }
  std::ranges::sort(jobs, {}, [](const v1::Job& job) {
    return std::pair(job.create_time().seconds(), job.create_time().nanos());
  });
  return jobs;
}

// A job's checkpoints build on each other, so one that is damaged spoils them all.
bool DiskJobStore::CheckpointsAreSound(const std::string& job_id) const {
  const Name folder = Name(kCheckpointsFolder) / job_id;
  return std::ranges::all_of(state_.List(folder), [&](const std::string& name) {
    const absl::Status read = state_.ReadRecord(folder / name, kCheckpointSalt).status();
    if (!read.ok()) LogEvent("checkpoints_dropped", {{"job", job_id}, {"error", read.message()}});
    return read.ok();
  });
}

std::string DiskJobStore::ModelPath(const std::string& job_id) const {
  return state_.PathOf(Name(kModelsFolder) / job_id);
}

// A job's end is recorded even over the quota, which may be what ended it.
absl::Status DiskJobStore::SaveJob(const v1::Job& job) {
  return state_.WriteRecord(Name(kJobsFolder) / job.id(), job.SerializeAsString(), 0,
                            /*within_quota=*/!IsFinished(job));
}

absl::StatusOr<int64_t> DiskJobStore::SaveModel(const std::string& job_id, v1::Model model) {
  StateFile file(state_);
  HB_RETURN_IF_ERROR(WriteModel(model, [&](std::string_view bytes) { return file.Write(bytes); }));
  HB_RETURN_IF_ERROR(file.Commit(Name(kModelsFolder) / job_id));
  return file.size();
}

// The record goes first: Recover removes what has none.
absl::Status DiskJobStore::DeleteJob(const std::string& job_id) {
  HB_RETURN_IF_ERROR(state_.Remove(Name(kJobsFolder) / job_id));
  state_.Remove(Name(kModelsFolder) / job_id).IgnoreError();
  DeleteCheckpoints(job_id);
  return absl::OkStatus();
}

absl::Status DiskJobStore::SaveCheckpoint(const std::string& job_id, std::string_view name,
                                          std::string_view bytes) {
  return state_.WriteRecord(CheckpointName(job_id, name), bytes, kCheckpointSalt,
                            /*within_quota=*/true);
}

absl::StatusOr<std::optional<std::string>> DiskJobStore::LoadCheckpoint(const std::string& job_id,
                                                                        std::string_view name) {
  absl::StatusOr<std::string> bytes =
      state_.ReadRecord(CheckpointName(job_id, name), kCheckpointSalt);
  if (bytes.ok()) return *std::move(bytes);
  if (absl::IsNotFound(bytes.status())) return std::nullopt;
  return absl::DataLossError("the coordinator cannot read the job's checkpoint");
}

void DiskJobStore::DeleteCheckpoints(const std::string& job_id) {
  state_.Remove(Name(kCheckpointsFolder) / job_id).IgnoreError();
}

}  // namespace hornbeam
