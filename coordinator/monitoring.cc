#include "coordinator/monitoring.h"

#include <map>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "rpc/job_state.h"

namespace hornbeam {
namespace {

std::vector<WorkerStatus> WorkersOf(const Scheduler& scheduler) {
  return scheduler.Read([](const TaskSchedule& schedule) { return schedule.Workers(); });
}

double SecondsSince(const google::protobuf::Timestamp& time) {
  return absl::ToDoubleSeconds(absl::Now() - absl::FromUnixSeconds(time.seconds())) -
         time.nanos() * 1e-9;
}

void AddWorkerGauges(const Scheduler& scheduler, Metrics& metrics) {
  const std::vector<WorkerStatus> workers = WorkersOf(scheduler);
  int threads = 0;
  int open_attempts = 0;
  for (const WorkerStatus& worker : workers) {
    threads += worker.profile.info.threads;
    open_attempts += worker.open_attempts;
  }
  ScrapedGauge(metrics, "hornbeam_workers", "Workers connected now.").Add(workers.size());
  ScrapedGauge(metrics, "hornbeam_threads", "Their threads, added up.").Add(threads);
  ScrapedGauge(metrics, "hornbeam_assigned_tasks", "Tasks that workers have now.")
      .Add(open_attempts);
  ScrapedGauge(metrics, "hornbeam_queued_tasks", "Tasks that wait for a worker.")
      .Add(scheduler.Read([](const TaskSchedule& schedule) { return schedule.queued_tasks(); }));
}

void AddJobGauges(const JobManager& jobs, Metrics& metrics) {
  ScrapedGauge done(metrics, "hornbeam_job_progress_ratio",
                    "The share of a running job that is done.");
  ScrapedGauge waiting(metrics, "hornbeam_job_waiting",
                       "1 while a running job has no worker that suits it.");
  ScrapedGauge training(metrics, "hornbeam_job_training_loss",
                        "A running job's latest training loss.");
  ScrapedGauge validation(metrics, "hornbeam_job_validation_loss",
                          "A running job's latest validation loss.");
  ScrapedGauge age(metrics, "hornbeam_job_checkpoint_age_seconds",
                   "Time since a running job's last checkpoint, or since its start.");
  std::map<int, int> counts;
  jobs.ForEach([&](const v1::Job& job) {
    ++counts[job.state()];
    if (job.state() != v1::JOB_STATE_RUNNING) return;
    // Prometheus keeps the label `job` for itself.
    const std::vector<prometheus::ClientMetric::Label> labels = {{"job_id", job.id()}};
    const v1::JobProgress& progress = job.progress();
    done.Add(progress.total() > 0 ? static_cast<double>(progress.done()) / progress.total() : 0,
             labels);
    waiting.Add(job.waiting_reason().empty() ? 0 : 1, labels);
    if (progress.has_training_loss()) training.Add(progress.training_loss(), labels);
    if (progress.has_validation_loss()) validation.Add(progress.validation_loss(), labels);
    age.Add(SecondsSince(job.has_checkpoint_time() ? job.checkpoint_time() : job.start_time()),
            labels);
  });
  ScrapedGauge by_state(metrics, "hornbeam_jobs", "Jobs in each state now.");
  for (int state = v1::JOB_STATE_QUEUED; state <= v1::JobState_MAX; ++state) {
    by_state.Add(counts[state], {{"state", JobStateName(static_cast<v1::JobState>(state))}});
  }
}

}  // namespace

void AddClusterGauges(const Scheduler& scheduler, const JobManager& jobs, const StateDir& state,
                      Metrics& metrics) {
  AddWorkerGauges(scheduler, metrics);
  AddJobGauges(jobs, metrics);
  ScrapedGauge(metrics, "hornbeam_state_bytes", "The size of the state folder.")
      .Add(state.used_bytes());
  ScrapedGauge(metrics, "hornbeam_state_quota_bytes", "Its quota, or 0.").Add(state.quota_bytes());
}

std::string WorkerTargets(const Scheduler& scheduler) {
  nlohmann::json groups = nlohmann::json::array();
  for (const WorkerStatus& worker : WorkersOf(scheduler)) {
    if (worker.profile.metrics_address.empty()) continue;
    groups.push_back({{"targets", {worker.profile.metrics_address}},
                      {"labels", {{"worker", worker.profile.name}}}});
  }
  return groups.dump();
}

}  // namespace hornbeam
