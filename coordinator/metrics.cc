#include "coordinator/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "rpc/job_state.h"
#include "rpc/task_link.h"

namespace hornbeam {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;
using Histograms = prometheus::Family<prometheus::Histogram>;

// Label values, in the order of their enums.
constexpr const char* kOutcomes[] = {"succeeded", "failed", "lost", "discarded"};
constexpr const char* kRetryReasons[] = {"worker_lost", "error", "slow"};
constexpr const char* kTraffic[] = {"upload", "columns", "tasks", "results", "models"};

const prometheus::Histogram::BucketBoundaries& TimeBuckets() {
  static const auto* const buckets = new prometheus::Histogram::BucketBoundaries{
      0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 25, 100};
  return *buckets;
}

}  // namespace

struct CoordinatorMetrics::Families {
  Counters& Counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Histograms& Histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  Counters& jobs = Counter("hornbeam_jobs_total", "Jobs that have entered each state.");
  Counters& tasks = Counter("hornbeam_tasks_total", "Attempts at tasks, by how they ended.");
  Counters& retries = Counter("hornbeam_task_retries_total", "Tasks that were handed out again.");
  Counters& bytes = Counter("hornbeam_transferred_bytes_total", "Bytes moved, by what they hold.");
  Counters& rpcs = Counter("hornbeam_rpcs_total", "Finished calls, by method and status code.");
  prometheus::Counter& rows =
      Counter("hornbeam_training_rows_total", "Rows trained on, counting every pass.").Add({});
  prometheus::Counter& lost_workers =
      Counter("hornbeam_workers_lost_total", "Workers that went away without draining.").Add({});
  prometheus::Counter& predicted_rows =
      Counter("hornbeam_predicted_rows_total", "Rows that Predict has answered.").Add({});
  Histograms& task_seconds =
      Histogram("hornbeam_task_duration_seconds", "From a task's start until its result is here.");
  Histograms& rpc_seconds = Histogram("hornbeam_rpc_duration_seconds", "Time spent in each call.");
  prometheus::Histogram& prediction_seconds =
      Histogram("hornbeam_prediction_duration_seconds", "Time to answer a Predict call's rows.")
          .Add({}, TimeBuckets());
};

// Series start at zero, so that a rate over them counts their first event.
CoordinatorMetrics::CoordinatorMetrics() : families_(std::make_unique<Families>()) {
  for (int state = v1::JOB_STATE_QUEUED; state <= v1::JobState_MAX; ++state) {
    families_->jobs.Add({{"state", JobStateName(static_cast<v1::JobState>(state))}});
  }
  for (const char* kind : kTaskKinds) {
    families_->task_seconds.Add({{"kind", kind}}, TimeBuckets());
    for (const char* outcome : kOutcomes)
      families_->tasks.Add({{"kind", kind}, {"outcome", outcome}});
  }
  for (const char* reason : kRetryReasons) families_->retries.Add({{"reason", reason}});
  for (const char* kind : kTraffic) families_->bytes.Add({{"kind", kind}});
}

CoordinatorMetrics::~CoordinatorMetrics() = default;

void CoordinatorMetrics::CountJob(v1::JobState state) {
  families_->jobs.Add({{"state", JobStateName(state)}}).Increment();
}

void CoordinatorMetrics::CountRows(int64_t rows) { families_->rows.Increment(rows); }

void CoordinatorMetrics::CountTask(const char* kind, TaskOutcome outcome) {
  families_->tasks.Add({{"kind", kind}, {"outcome", kOutcomes[static_cast<int>(outcome)]}})
      .Increment();
}

void CoordinatorMetrics::ObserveTask(const char* kind, double seconds) {
  families_->task_seconds.Add({{"kind", kind}}, TimeBuckets()).Observe(seconds);
}

void CoordinatorMetrics::CountRetry(RetryReason reason) {
  families_->retries.Add({{"reason", kRetryReasons[static_cast<int>(reason)]}}).Increment();
}

void CoordinatorMetrics::CountLostWorker() { families_->lost_workers.Increment(); }

void CoordinatorMetrics::CountBytes(Traffic traffic, int64_t bytes) {
  families_->bytes.Add({{"kind", kTraffic[static_cast<int>(traffic)]}}).Increment(bytes);
}

void CoordinatorMetrics::ObserveRpc(const char* method, absl::StatusCode code, double seconds) {
  families_->rpcs.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
  families_->rpc_seconds.Add({{"method", method}}, TimeBuckets()).Observe(seconds);
}

void CoordinatorMetrics::ObservePrediction(int64_t rows, double seconds) {
  families_->predicted_rows.Increment(rows);
  families_->prediction_seconds.Observe(seconds);
}

std::vector<prometheus::MetricFamily> CoordinatorMetrics::Collect() const {
  return families_->registry.Collect();
}

}  // namespace hornbeam
