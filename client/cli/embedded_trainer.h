// Trains with a coordinator inside this process, which reads the caller's table in place and keeps
// nothing on disk. Its workers are one LocalWorker, or a private cluster's processes.
#pragma once

#include <functional>
#include <memory>

#include "client/trainer.h"
#include "coordinator/job_manager.h"

namespace hornbeam {

class EmbeddedTrainer final : public Trainer {
 public:
  // Whatever supplies the workers, for as long as it lives.
  class Crew {
   public:
    virtual ~Crew() = default;
    // Replaces any worker that has died, and returns once all have joined or one cannot.
    virtual absl::Status Muster() = 0;
  };
  using Hire =
      std::function<absl::StatusOr<std::unique_ptr<Crew>>(Scheduler&, CoordinatorMetrics&)>;

  static absl::StatusOr<std::unique_ptr<Trainer>> Open(const Hire& hire);

  absl::Status TrainEach(const TableSource& table, std::span<const JobRequest> requests,
                         const JobObserver& observer, ModelSink sink) override;
  absl::StatusOr<std::string> Detach(const TableSource& table, const JobRequest& request) override;

 private:
  absl::Status RunJobs(const std::shared_ptr<const TableSource>& table,
                       std::span<const JobRequest> requests, const JobObserver& observer,
                       ModelSink sink);

  CoordinatorMetrics metrics_;
  Scheduler scheduler_{metrics_};
  std::unique_ptr<Crew> crew_;
};

absl::StatusOr<std::unique_ptr<Trainer>> OpenInProcessTrainer();

}  // namespace hornbeam
