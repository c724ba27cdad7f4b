// Answers Predict calls from models that stay loaded between them.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "hornbeam/v1/trainer.pb.h"

namespace hornbeam {

// Thread-safe. Keeps the few models that were used last.
class LoadedModels {
 public:
  // `path` is a model file whose content never changes. Returns how many rows there were.
  absl::StatusOr<int64_t> Predict(const std::string& path, const v1::PredictRequest& request,
                                  v1::PredictResponse& response);
  // Forgets the model whose file is named `id`.
  void Unload(const std::string& id);

 private:
  class Loaded;
  struct Slot;

  std::shared_ptr<Slot> FindOrAdd(const std::string& path);

  absl::Mutex mutex_;
  // Least recently used first.
  std::vector<std::shared_ptr<Slot>> slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
