// The link between the coordinator's scheduler and one worker's task runner.
//
// In one process the scheduler calls the runner directly, and nothing is copied. Between processes
// a gRPC stream carries the same calls.
//
// Vocabulary:
//   run      one start of a job's driver; a restarted coordinator begins a new run of the same job
//   attempt  one handing of a task to a worker; it ends in exactly one outcome
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hornbeam/v1/task.pb.h"

namespace hornbeam {

class Column;
class TableSource;
struct RowPick;

// Raised whenever a coordinator and a worker of different releases could misread each other, or
// would compute different results from one task.
inline constexpr int kProtocolVersion = 2;
// Raised, with the protocol's version, whenever a task's results or a checkpoint's meaning change.
// Unfinished jobs then start over, so that no model mixes the work of two releases.
inline constexpr int kCheckpointVersion = 2;

// The most threads that one worker can have.
inline constexpr int kMaxThreads = 4096;

// What a run's tasks can read.
struct RunData {
  uint64_t run = 0;
  std::string job_id;
  // Equal only for equal tables.
  std::string table_id;
  std::shared_ptr<const TableSource> table;
  std::function<absl::StatusOr<std::shared_ptr<const std::string>>(std::string_view name)> fetch;
  // Empty where the table is at hand, so that reading all of a block costs no transfer.
  std::function<absl::StatusOr<std::vector<Column>>(const RowPick&)> pick;
};

struct Attempt {
  uint64_t id = 0;
  std::shared_ptr<const RunData> run;
  std::shared_ptr<const v1::Task> task;
  // It takes all of the worker's threads, not one.
  bool whole_worker = false;
  // What its run needs on this worker, for this task and for what it caches.
  int64_t memory_bytes = 0;
};

struct Outcome {
  uint64_t attempt = 0;
  absl::StatusOr<v1::TaskResult> result;
  // How long it ran, without the time that it was queued.
  double seconds = 0;
  // How many threads it held. Known on its worker only.
  int threads = 1;
};

// A worker as the scheduler sees it. Attempts start in the order given, as threads come free.
// Thread-safe. All but Flush only take note, so they can be called under the scheduler's lock.
class TaskSink {
 public:
  virtual ~TaskSink() = default;

  virtual void Start(Attempt attempt) = 0;
  virtual void Cancel(uint64_t attempt) = 0;
  // No more attempts of this run will come.
  virtual void EndRun(uint64_t run) = 0;
  // The worker asked to leave, and has no attempt left.
  virtual void Dismiss() = 0;
  // Acts on the calls so far. It may report outcomes before it returns.
  virtual void Flush() = 0;
};

// The values of the metrics' `kind` label.
inline constexpr const char* kTaskKinds[] = {"tree", "network"};
inline const char* TaskKind(const v1::Task& task) { return kTaskKinds[task.has_network() ? 1 : 0]; }

}  // namespace hornbeam
