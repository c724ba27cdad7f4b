#include "client/cli/local_worker.h"

#include <utility>

#include "core/net/arithmetic_probe.h"
#include "core/util/parallel.h"
#include "rpc/random_id.h"
#include "worker/memory.h"

namespace hornbeam {

LocalWorker::LocalWorker(Scheduler& scheduler, bool alone) : scheduler_(scheduler) {
  const WorkerInfo info = {.threads = ThreadCount(),
                           .memory_bytes = MemoryLimitBytes(),
                           .arithmetic = alone ? 0 : ArithmeticProbe(),
                           .in_process = true};
  runner_ = std::make_shared<TaskRunner>(TaskRunnerOptions{
      .threads = info.threads,
      .memory_bytes = info.memory_bytes,
      .report = [this](const v1::Task&, Outcome outcome) {
        scheduler_.Apply([&](TaskSchedule& schedule) { schedule.Finish(id_, std::move(outcome)); });
      }});
  scheduler_.Apply([&](TaskSchedule& schedule) {
    id_ = schedule.AddWorker({.info = info, .instance = RandomId(), .name = "in-process"}, runner_);
  });
}

LocalWorker::~LocalWorker() {
  scheduler_.Apply([&](TaskSchedule& schedule) {
    schedule.DrainWorker(id_);
    schedule.RemoveWorker(id_);
  });
  runner_->Stop();
}

}  // namespace hornbeam
