// Trains models, wherever the work is done: in this process, on a private cluster or on a remote
// one.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/table/table.h"
#include "core/util/status.h"
#include "hornbeam/v1/job.pb.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

struct JobRequest {
  v1::TrainOptions options;
  v1::Plan plan = v1::PLAN_UNSPECIFIED;
};

// Both are optional and are called on the thread that waits. `index` counts the requests from 0.
struct JobObserver {
  // The job changed: its state, its progress or the reason that it waits.
  std::function<void(size_t index, const v1::Job& job)> progress;
  // Once for each of the job's notices, and for news of the connection.
  std::function<void(size_t index, std::string_view text)> notice;
};

struct TrainedModel {
  v1::Model model;
  // The finished job, with its times.
  v1::Job job;
};

class Trainer {
 public:
  using ModelSink = absl::FunctionRef<absl::Status(size_t index, TrainedModel trained)>;

  virtual ~Trainer() = default;

  // Runs all the requests at once on one table, and hands each model to `sink` on this thread, in
  // the requests' order. The first failure, of a job or of `sink`, cancels the rest.
  virtual absl::Status TrainEach(const TableSource& table, std::span<const JobRequest> requests,
                                 const JobObserver& observer, ModelSink sink) = 0;

  // Starts a job that outlives this process and returns its id. Needs a remote coordinator.
  virtual absl::StatusOr<std::string> Detach(const TableSource& table,
                                             const JobRequest& request) = 0;

  absl::StatusOr<TrainedModel> Train(const TableSource& table, const JobRequest& request,
                                     const JobObserver& observer = {}) {
    TrainedModel only;
    HB_RETURN_IF_ERROR(TrainEach(table, {&request, 1}, observer, [&](size_t, TrainedModel trained) {
      only = std::move(trained);
      return absl::OkStatus();
    }));
    return only;
  }
};

}  // namespace hornbeam
