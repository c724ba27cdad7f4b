// A worker in the coordinator's own process: the in-process transport.
#pragma once

#include <memory>

#include "coordinator/scheduler.h"
#include "worker/task_runner.h"

namespace hornbeam {

// Joins `scheduler` for as long as it lives, with all of the pool's threads.
class LocalWorker {
 public:
  // A worker that is `alone` need not spend time on finding out which others share its arithmetic.
  LocalWorker(Scheduler& scheduler, bool alone);
  ~LocalWorker();

 private:
  Scheduler& scheduler_;
  std::shared_ptr<TaskRunner> runner_;
  // Written under the scheduler's lock, before any task is handed out.
  WorkerId id_ = 0;
};

}  // namespace hornbeam
