// The coordinator's counters and histograms. Gauges are read at each scrape; see monitoring.h.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "hornbeam/v1/job.pb.h"

namespace prometheus {
struct MetricFamily;
}

namespace hornbeam {

// A discarded attempt was cancelled, or another attempt of its task finished first.
enum class TaskOutcome { kSucceeded, kFailed, kLost, kDiscarded };
enum class RetryReason { kWorkerLost, kError, kSlow };
enum class Traffic { kUpload, kColumns, kTasks, kResults, kModels };

// Thread-safe. No label holds anything that a user wrote.
class CoordinatorMetrics {
 public:
  CoordinatorMetrics();
  ~CoordinatorMetrics();

  // A job has entered `state`.
  void CountJob(v1::JobState state);
  void CountRows(int64_t rows);
  void CountTask(const char* kind, TaskOutcome outcome);
  void ObserveTask(const char* kind, double seconds);
  void CountRetry(RetryReason reason);
  void CountLostWorker();
  void CountBytes(Traffic traffic, int64_t bytes);
  void ObserveRpc(const char* method, absl::StatusCode code, double seconds);
  void ObservePrediction(int64_t rows, double seconds);

  std::vector<prometheus::MetricFamily> Collect() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace hornbeam
