// Trains on a running cluster.
#pragma once

#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "client/client.h"
#include "client/trainer.h"

namespace hornbeam {

// Finished jobs and their models stay on the coordinator until they are deleted.
class RemoteTrainer : public Trainer {
 public:
  explicit RemoteTrainer(Client client);
  // Not inline: without NDEBUG, ~Mutex calls a function that a release build of Abseil lacks.
  ~RemoteTrainer() override;

  absl::Status TrainEach(const TableSource& table, std::span<const JobRequest> requests,
                         const JobObserver& observer, ModelSink sink) override;
  absl::StatusOr<std::string> Detach(const TableSource& table, const JobRequest& request) override;

  // Cancels the jobs that TrainEach is waiting for, if the coordinator answers. Any thread may
  // call.
  void CancelAwaited();

 private:
  // `table_id` is empty until the table has been uploaded.
  absl::StatusOr<std::string> Submit(const TableSource& table, std::string& table_id,
                                     const JobRequest& request) const;
  absl::Status Await(const std::string& id, size_t index, const JobObserver& observer,
                     ModelSink sink) const;

  const Client client_;
  absl::Mutex mutex_;
  std::vector<std::string> awaited_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
