// Jobs, checkpoints and models in the state folder.
#pragma once

#include <string>
#include <vector>

#include "coordinator/job_store.h"
#include "coordinator/state_dir.h"

namespace hornbeam {

class DiskJobStore final : public JobStore {
 public:
  explicit DiskJobStore(StateDir& state) : state_(state) {}

  // Every job, oldest first; an unreadable one as failed. Also removes what an interrupted end or
  // deletion left behind.
  std::vector<v1::Job> Recover();
  std::string ModelPath(const std::string& job_id) const;

  absl::Status SaveJob(const v1::Job& job) override;
  absl::StatusOr<int64_t> SaveModel(const std::string& job_id, v1::Model model) override;
  absl::Status DeleteJob(const std::string& job_id) override;
  absl::Status SaveCheckpoint(const std::string& job_id, std::string_view name,
                              std::string_view bytes) override;
  absl::StatusOr<std::optional<std::string>> LoadCheckpoint(const std::string& job_id,
                                                            std::string_view name) override;
  void DeleteCheckpoints(const std::string& job_id) override;

 private:
  bool CheckpointsAreSound(const std::string& job_id) const;

  StateDir& state_;
};

}  // namespace hornbeam
