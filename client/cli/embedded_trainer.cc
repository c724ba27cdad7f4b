#include "client/cli/embedded_trainer.h"

#include <utility>
#include <vector>

#include "absl/synchronization/notification.h"
#include "client/cli/local_worker.h"
#include "client/job_follower.h"
#include "rpc/job_state.h"
#include "rpc/random_id.h"

namespace hornbeam {
namespace {

constexpr absl::Duration kProgressSpacing = absl::Milliseconds(50);

class InProcessCrew final : public EmbeddedTrainer::Crew {
 public:
  explicit InProcessCrew(Scheduler& scheduler) : worker_(scheduler, /*alone=*/true) {}
  absl::Status Muster() override { return absl::OkStatus(); }

 private:
  LocalWorker worker_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Trainer>> EmbeddedTrainer::Open(const Hire& hire) {
  auto trainer = std::make_unique<EmbeddedTrainer>();
  HB_ASSIGN_OR_RETURN(trainer->crew_, hire(trainer->scheduler_, trainer->metrics_));
  return trainer;
}

absl::Status EmbeddedTrainer::TrainEach(const TableSource& table,
                                        std::span<const JobRequest> requests,
                                        const JobObserver& observer, ModelSink sink) {
  HB_RETURN_IF_ERROR(crew_->Muster());
  // The table is only borrowed, and a cancelled task may read it for a moment after its job ends.
  absl::Notification returned;
  absl::Status status =
      RunJobs({&table, [&](const TableSource*) { returned.Notify(); }}, requests, observer, sink);
  returned.WaitForNotification();
  return status;
}

absl::Status EmbeddedTrainer::RunJobs(const std::shared_ptr<const TableSource>& table,
                                      std::span<const JobRequest> requests,
                                      const JobObserver& observer, ModelSink sink) {
  MemoryJobStore store;
  JobManager manager(scheduler_, store, metrics_, {});
  v1::Job job;
  job.set_table_id(RandomHex(16));
  std::vector<std::string> ids;
  for (const JobRequest& request : requests) {
    *job.mutable_options() = request.options;
    job.set_plan(request.plan);
    HB_ASSIGN_OR_RETURN(const JobManager::Created created, manager.Create(job, table));
    ids.push_back(created.job.id());
  }

  for (size_t index = 0; index < ids.size(); ++index) {
    JobFollower follower(observer, index);
    uint64_t version = 0;
    do {
      const uint64_t seen = version;
      HB_ASSIGN_OR_RETURN(job,
                          manager.Wait(ids[index], version, kProgressSpacing, kProgressSpacing));
      if (version != seen) follower.See(job);
      if (!IsFinished(job)) HB_RETURN_IF_ERROR(crew_->Muster());
    } while (!IsFinished(job));
    HB_RETURN_IF_ERROR(JobOutcome(job));
    HB_RETURN_IF_ERROR(sink(index, {store.TakeModel(ids[index]), job}));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> EmbeddedTrainer::Detach(const TableSource&, const JobRequest&) {
  return BadInput("--detach needs --coordinator: a job here would end with this command");
}

absl::StatusOr<std::unique_ptr<Trainer>> OpenInProcessTrainer() {
  return EmbeddedTrainer::Open([](Scheduler& scheduler, CoordinatorMetrics&) {
    return std::make_unique<InProcessCrew>(scheduler);
  });
}

}  // namespace hornbeam
