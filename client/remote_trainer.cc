#include "client/remote_trainer.h"

#include "absl/cleanup/cleanup.h"
#include "client/job_follower.h"
#include "rpc/job_state.h"

namespace hornbeam {

RemoteTrainer::RemoteTrainer(Client client) : client_(std::move(client)) {}
RemoteTrainer::~RemoteTrainer() = default;

absl::StatusOr<std::string> RemoteTrainer::Submit(const TableSource& table, std::string& table_id,
                                                  const JobRequest& request) const {
  // Deleting someone else's job on the same table can take the table away between the two calls.
  constexpr int kUploads = 3;
  for (int upload = 1;; ++upload) {
    if (table_id.empty()) {
      HB_ASSIGN_OR_RETURN(table_id, client_.UploadTable(table));
    }
    const absl::StatusOr<v1::Job> job = client_.CreateJob(table_id, request);
    if (job.ok()) return job->id();
    if (!absl::IsNotFound(job.status()) || upload == kUploads) return job.status();
    table_id.clear();
  }
}

absl::StatusOr<std::string> RemoteTrainer::Detach(const TableSource& table,
                                                  const JobRequest& request) {
  std::string table_id;
  return Submit(table, table_id, request);
}

absl::Status RemoteTrainer::TrainEach(const TableSource& table,
                                      std::span<const JobRequest> requests,
                                      const JobObserver& observer, ModelSink sink) {
  const absl::Cleanup cancel_the_rest = [this] { CancelAwaited(); };
  std::string table_id;
  std::vector<std::string> ids;
  for (const JobRequest& request : requests) {
    HB_ASSIGN_OR_RETURN(ids.emplace_back(), Submit(table, table_id, request));
    absl::MutexLock lock(mutex_);
    awaited_.push_back(ids.back());
  }
  if (ids.size() == 1) JobFollower(observer, 0).Tell(absl::StrCat("job ", ids[0], " is submitted"));
  for (size_t index = 0; index < ids.size(); ++index) {
    HB_RETURN_IF_ERROR(Await(ids[index], index, observer, sink));
    absl::MutexLock lock(mutex_);
    std::erase(awaited_, ids[index]);
  }
  return absl::OkStatus();
}

absl::Status RemoteTrainer::Await(const std::string& id, size_t index, const JobObserver& observer,
                                  ModelSink sink) const {
  JobFollower follower(observer, index);
  TrainedModel trained;
  HB_ASSIGN_OR_RETURN(trained.job,
                      client_.WatchJob(id, [&](const v1::Job& job) { follower.See(job); }));
  HB_RETURN_IF_ERROR(JobOutcome(trained.job));
  HB_ASSIGN_OR_RETURN(trained.model, client_.DownloadModel(id));
  return sink(index, std::move(trained));
}

void RemoteTrainer::CancelAwaited() {
  absl::MutexLock lock(mutex_);
  for (const std::string& id : std::exchange(awaited_, {})) {
    if (absl::IsUnavailable(client_.Impatient().CancelJob(id).status())) return;
  }
}

}  // namespace hornbeam
