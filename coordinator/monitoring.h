// What the coordinator tells Prometheus at each scrape.
#pragma once

#include <string>

#include "coordinator/job_manager.h"
#include "coordinator/state_dir.h"
#include "rpc/metrics_server.h"

namespace hornbeam {

// Only connected workers and running jobs have series of their own.
void AddClusterGauges(const Scheduler& scheduler, const JobManager& jobs, const StateDir& state,
                      Metrics& metrics);

// The workers that serve metrics, in the JSON of Prometheus's HTTP service discovery.
std::string WorkerTargets(const Scheduler& scheduler);

}  // namespace hornbeam
