#include "worker/worker.h"

#include <malloc.h>
#include <unistd.h>

#include <climits>
#include <utility>

#include "absl/synchronization/notification.h"
#include "core/net/arithmetic_probe.h"
#include "core/util/parallel.h"
#include "rpc/event_log.h"
#include "rpc/metrics_server.h"
#include "rpc/process.h"
#include "rpc/random_id.h"
#include "worker/session.h"

namespace hornbeam {
namespace {

constexpr int64_t kMiB = 1 << 20;
// Beyond what the process holds at its start: code that is not paged in yet, and gRPC's buffers.
constexpr int64_t kOverheadBytes = 24 * kMiB;
constexpr int64_t kLeastTaskBytes = 8 * kMiB;
// Below this, what malloc keeps for reuse could be a large part of the limit.
constexpr int64_t kTightBytes = 2048 * kMiB;
// Kubernetes and Slurm kill a process 30 seconds after asking it to stop.
constexpr absl::Duration kDrainTime = absl::Seconds(25);
constexpr absl::Duration kRedialPause = absl::Milliseconds(100);
constexpr size_t kIdleTables = 2;

std::string ProcessName() {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, HOST_NAME_MAX);
  return absl::StrCat(host, "/", getpid());
}

// The coordinator has heard the worker and will not have it.
bool IsRefusal(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsFailedPrecondition(status) ||
         absl::IsInvalidArgument(status) || absl::IsUnimplemented(status);
}

class DiallingWorker final : public Worker {
 public:
  explicit DiallingWorker(WorkerOptions options) : options_(std::move(options)) {}

  absl::Status Prepare() {
    HB_ASSIGN_OR_RETURN(channel_, Channel::Open(options_.coordinator, options_.credentials));
    hello_.set_protocol_version(options_.protocol_version);
    hello_.set_instance(RandomId());
    hello_.set_name(ProcessName());
    hello_.set_threads(ThreadCount());
    hello_.set_arithmetic(ArithmeticProbe());
    HB_RETURN_IF_ERROR(ShareOutMemory());
    runner_ = std::make_shared<TaskRunner>(
        TaskRunnerOptions{.threads = hello_.threads(),
                          .memory_bytes = hello_.memory_bytes(),
                          .idle_tables = kIdleTables,
                          .report = [this](const v1::Task& task,
                                           Outcome outcome) { Report(task, std::move(outcome)); },
                          .run = options_.run});
    if (options_.metrics) {
      HB_ASSIGN_OR_RETURN(metrics_server_,
                          MetricsServer::Start(*options_.metrics, {[this] { return Scrape(); }}));
      hello_.set_metrics_address(metrics_server_->address().ToString());
    }
    LogEvent("worker_started", {{"name", hello_.name()},
                                {"threads", hello_.threads()},
                                {"memory_bytes", options_.memory_bytes},
                                {"metrics", hello_.metrics_address()}});
    return absl::OkStatus();
  }

  absl::Status Run() override {
    bool failure_is_news = true;
    int refusals = 0;
    do {
      channel_->RefreshToken().IgnoreError();  // The last good token stays.
      const auto [status, worker_id] = Stay();
      // A coordinator may have written its token between our reading it and our calling.
      refusals = IsRefusal(status) ? refusals + 1 : 0;
      if (refusals > 1) return status;
      if (worker_id != 0) {
        LogEvent("disconnected", {{"worker", worker_id}, {"reason", status.message()}});
      } else if (failure_is_news && refusals == 0) {
        LogEvent("waiting_for_coordinator", {{"reason", status.message()}});
      }
      failure_is_news = worker_id != 0;
    } while (!draining_.WaitForNotificationWithTimeout(kRedialPause));
    return absl::OkStatus();
  }

  void Drain() override {
    absl::MutexLock lock(mutex_);
    if (draining_.HasBeenNotified()) return;
    LogEvent("draining");
    drain_end_ = absl::Now() + kDrainTime;
    draining_.Notify();
    if (session_ != nullptr) session_->Drain();
  }

 private:
  absl::Status ShareOutMemory() {
    // Rounded up, so that workers with one --memory offer the same.
    const int64_t own = (ResidentBytes() + kOverheadBytes + 8 * kMiB) / (8 * kMiB) * (8 * kMiB);
    if (options_.memory_bytes < own + kLeastTaskBytes) {
      return BadInput("--memory must be at least ", (own + kLeastTaskBytes) / kMiB,
                      "MiB, as the worker itself needs ", own / kMiB, "MiB");
    }
    hello_.set_memory_bytes(options_.memory_bytes - own);
    if (options_.memory_bytes < kTightBytes) {
      mallopt(M_MMAP_THRESHOLD, static_cast<int>(hello_.memory_bytes() / 64));
      mallopt(M_TRIM_THRESHOLD, static_cast<int>(hello_.memory_bytes() / 16));
      mallopt(M_ARENA_MAX, hello_.threads());
    }
    return absl::OkStatus();
  }

  // Returns why the stay ended, and the worker's id during it.
  std::pair<absl::Status, uint64_t> Stay() {
    std::unique_ptr<Session> session;
    {
      // No task can report before `session_` is set.
      absl::MutexLock lock(mutex_);
      if (draining_.HasBeenNotified()) return {};
      session = std::make_unique<Session>(channel_, *runner_, metrics_, hello_);
      session_ = session.get();
    }
    std::optional<absl::Status> end;
    while (!(end = session->Wait(absl::Milliseconds(250)))) {
      if (draining_.HasBeenNotified() && (session->worker_id() == 0 || absl::Now() > drain_end_)) {
        session->Abort();
      }
    }
    runner_->Stop();
    absl::MutexLock lock(mutex_);
    session_ = nullptr;
    return {*end, session->worker_id()};
  }

  void Report(const v1::Task& task, Outcome outcome) {
    if (outcome.result.ok()) metrics_.CountTask(TaskKind(task));
    metrics_.CountBusyTime(outcome.seconds * outcome.threads);
    Session* session = nullptr;
    {
      absl::MutexLock lock(mutex_);
      session = session_;
    }
    // The session outlasts every report; see Stay.
    session->Report(std::move(outcome));
  }

  Metrics Scrape() {
    Metrics metrics = metrics_.Collect();
    ScrapedGauge(metrics, "hornbeam_worker_threads", "Threads for tasks.").Add(ThreadCount());
    ScrapedGauge(metrics, "hornbeam_worker_memory_limit_bytes", "Its --memory.")
        .Add(options_.memory_bytes);
    ScrapedGauge(metrics, "hornbeam_worker_cache_bytes", "What it keeps between tasks.")
        .Add(runner_->cached_bytes());
    absl::MutexLock lock(mutex_);
    ScrapedGauge(metrics, "hornbeam_worker_connected", "1 while its coordinator has it.")
        .Add(session_ != nullptr && session_->worker_id() != 0 ? 1 : 0);
    return metrics;
  }

  const WorkerOptions options_;
  WorkerMetrics metrics_;
  std::shared_ptr<Channel> channel_;
  v1::Hello hello_;
  std::shared_ptr<TaskRunner> runner_;

  absl::Mutex mutex_;
  Session* session_ ABSL_GUARDED_BY(mutex_) = nullptr;
  absl::Notification draining_;
  // Set before `draining_` is notified.
  absl::Time drain_end_;

  std::unique_ptr<MetricsServer> metrics_server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Create(WorkerOptions options) {
  auto worker = std::make_unique<DiallingWorker>(std::move(options));
  HB_RETURN_IF_ERROR(worker->Prepare());
  return worker;
}

}  // namespace hornbeam
