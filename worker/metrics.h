// A worker's counters.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <cstdint>

#include "rpc/task_link.h"

namespace hornbeam {

// Thread-safe.
class WorkerMetrics {
 public:
  WorkerMetrics() {
    for (const char* kind : kTaskKinds) tasks_.Add({{"kind", kind}});
  }

  void CountTask(const char* kind) { tasks_.Add({{"kind", kind}}).Increment(); }
  void CountBusyTime(double seconds) { busy_seconds_.Increment(seconds); }
  void CountColumnBytes(int64_t bytes) { column_bytes_.Increment(bytes); }

  std::vector<prometheus::MetricFamily> Collect() const { return registry_.Collect(); }

 private:
  prometheus::Family<prometheus::Counter>& Counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
  }

  prometheus::Registry registry_;
  prometheus::Family<prometheus::Counter>& tasks_ =
      Counter("hornbeam_worker_tasks_total", "Tasks that this worker has completed.");
  prometheus::Counter& busy_seconds_ =
      Counter("hornbeam_worker_busy_seconds_total", "Time on tasks, summed over threads.").Add({});
  prometheus::Counter& column_bytes_ =
      Counter("hornbeam_worker_column_bytes_total", "Table data fetched from the coordinator.")
          .Add({});
};

}  // namespace hornbeam
