// What a driver can ask of the coordinator.
//
// Vocabulary:
//   job     one request to train one model on one table
//   driver  the function that trains one kind of model by handing out tasks and merging results
//   task    a pure function of its fields, the job's table and named values; any worker can run it
//   value   immutable bytes that a driver publishes under a name for tasks to read
//
// A driver runs on a thread of its own and never learns of a failure that the pool can mend: a lost
// worker's tasks are run elsewhere, and each task finishes exactly once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"
#include "core/util/status.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/task.pb.h"

namespace hornbeam {

using WorkerId = uint64_t;
using TaskId = uint64_t;

struct WorkerInfo {
  WorkerId id = 0;
  int threads = 1;
  // What its tasks and caches may use.
  int64_t memory_bytes = 0;
  // Equal for workers whose CPUs give the same bits for a network's gradient.
  uint64_t arithmetic = 0;
  bool in_process = false;
};

// Where a task should run. It never changes the result, except through `arithmetic`.
struct Placement {
  // The worker whose caches suit the task. The task waits for it while it lives.
  std::optional<WorkerId> worker;
  // Only workers with this WorkerInfo::arithmetic will do.
  std::optional<uint64_t> arithmetic;
  // Only workers with this much WorkerInfo::memory_bytes will do.
  int64_t memory_bytes = 0;
  // The task keeps all of a worker's threads busy, not one.
  bool whole_worker = false;
  // `memory_bytes` is for a worker of up to `threads` threads; each further one takes this much.
  int threads = 1;
  int64_t further_thread_bytes = 0;

  int64_t BytesOn(const WorkerInfo& holder) const {
    return memory_bytes + std::max(holder.threads - threads, 0) * further_thread_bytes;
  }
};

struct FinishedTask {
  TaskId id = 0;
  v1::TaskResult result;
};

struct Progress {
  // What `done` and `total` count, in the plural: "trees", "rows", "epochs".
  std::string unit;
  int64_t done = 0;
  int64_t total = 0;
  // Training rows processed so far, counting every pass.
  int64_t rows = 0;
  std::optional<double> training_loss;
  std::optional<double> validation_loss;
};

class JobContext {
 public:
  virtual ~JobContext() = default;

  // Reads fail once the job is cancelled.
  virtual const TableSource& table() const = 0;
  virtual v1::Plan plan() const = 0;

  // The live workers, by ascending id. Waits while there are none; fails once the job is cancelled.
  virtual absl::StatusOr<std::vector<WorkerInfo>> Workers() = 0;

  // Queues a task. Tasks start in the order given, as far as their placements allow.
  virtual TaskId Submit(v1::Task task, const Placement& placement) = 0;
  // Waits a moment for any submitted task. Fails if one failed for good or the job was cancelled.
  virtual absl::StatusOr<std::optional<FinishedTask>> Poll() = 0;
  // The same, for as long as it takes.
  absl::StatusOr<FinishedTask> Next() {
    while (true) {
      HB_ASSIGN_OR_RETURN(std::optional<FinishedTask> task, Poll());
      if (task) return *std::move(task);
    }
  }

  // Makes a value readable by this job's tasks. A name always stands for the same bytes.
  virtual void Publish(std::string_view name, std::string value) = 0;
  virtual void Withdraw(std::string_view name) = 0;

  // Checkpoints outlive the coordinator, which starts the driver again after a restart. Save is
  // atomic and replaces what had that name. CheckpointDue is true every few seconds, and never
  // where nothing is kept.
  virtual bool keeps_checkpoints() const = 0;
  virtual bool CheckpointDue() = 0;
  virtual absl::Status Save(std::string_view name, std::string_view bytes) = 0;
  virtual absl::StatusOr<std::optional<std::string>> Load(std::string_view name) = 0;

  virtual void Report(const Progress& progress) = 0;
  // Tells the user something about this run that is not part of the model.
  virtual void Notice(std::string_view text) = 0;
};

}  // namespace hornbeam
