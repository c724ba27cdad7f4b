// Where jobs, their checkpoints and their models are kept.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "hornbeam/v1/job.pb.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Thread-safe. Every write is atomic, and requires that the job has been saved once.
class JobStore {
 public:
  virtual ~JobStore() = default;

  virtual absl::Status SaveJob(const v1::Job& job) = 0;
  // Returns the size of the model's file, or 0 if it has none.
  virtual absl::StatusOr<int64_t> SaveModel(const std::string& job_id, v1::Model model) = 0;
  virtual absl::Status DeleteJob(const std::string& job_id) = 0;

  virtual absl::Status SaveCheckpoint(const std::string& job_id, std::string_view name,
                                      std::string_view bytes) = 0;
  virtual absl::StatusOr<std::optional<std::string>> LoadCheckpoint(const std::string& job_id,
                                                                    std::string_view name) = 0;
  virtual void DeleteCheckpoints(const std::string& job_id) = 0;
};

// For a coordinator that ends with the command that started it: holds only models, until they are
// taken.
class MemoryJobStore final : public JobStore {
 public:
  absl::Status SaveJob(const v1::Job&) override { return absl::OkStatus(); }
  absl::StatusOr<int64_t> SaveModel(const std::string& job_id, v1::Model model) override {
    absl::MutexLock lock(mutex_);
    models_[job_id] = std::move(model);
    return 0;
  }
  absl::Status DeleteJob(const std::string& job_id) override {
    absl::MutexLock lock(mutex_);
    models_.erase(job_id);
    return absl::OkStatus();
  }

  absl::Status SaveCheckpoint(const std::string&, std::string_view, std::string_view) override {
    return absl::OkStatus();
  }
  absl::StatusOr<std::optional<std::string>> LoadCheckpoint(const std::string&,
                                                            std::string_view) override {
    return std::nullopt;
  }
  void DeleteCheckpoints(const std::string&) override {}

  // Requires a job that has succeeded.
  v1::Model TakeModel(const std::string& job_id) {
    absl::MutexLock lock(mutex_);
    return std::move(models_.extract(job_id).mapped());
  }

 private:
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, v1::Model> models_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
