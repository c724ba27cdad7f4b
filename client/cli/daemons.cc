// `hornbeam coordinator` and `hornbeam worker`: the two processes of a cluster.
#include <unistd.h>

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/synchronization/notification.h"
#include "client/cli/cluster_flags.h"
#include "client/cli/command.h"
#include "client/cli/commands.h"
#include "client/cli/local_worker.h"
#include "client/cli/private_cluster.h"
#include "client/cli/signals.h"
#include "coordinator/coordinator.h"
#include "core/util/parallel.h"
#include "rpc/event_log.h"
#include "worker/memory.h"
#include "worker/worker.h"

namespace hornbeam {
namespace {

constexpr char kNoMetrics[] = "off";

struct CoordinatorFlags {
  CoordinatorOptions options = {.jobs = {.checkpoint_interval = absl::Seconds(5)}};
  std::string listen = "127.0.0.1:7420";
  std::string metrics = "127.0.0.1:7421";
  int max_running_jobs = static_cast<int>(JobManagerOptions().max_running_jobs);
  int threads = 0;
  bool with_worker = false;
  bool temporary = false;
  bool exit_with_stdin = false;
};

struct WorkerFlags {
  WorkerOptions options;
  std::string metrics = kNoMetrics;
  int threads = 0;
  bool exit_with_stdin = false;
  std::string private_folder;
};

// 512MiB, 2G, 1.5GB or plain bytes. As in Kubernetes, only a unit with an i is a power of 1,024.
int64_t ParseBytes(const std::string& flag, const std::string& text) {
  std::string digits = absl::AsciiStrToLower(text);
  const auto consume = [&](char suffix) {
    const bool found = digits.ends_with(suffix);
    if (found) digits.pop_back();
    return found;
  };
  consume('b');
  const bool binary = consume('i');
  double unit = binary ? 0 : 1;
  for (int power = 1; const char prefix : {'k', 'm', 'g', 't'}) {
    if (consume(prefix)) {
      unit = std::pow(binary ? 1024 : 1000, power);
      break;
    }
    ++power;
  }
  if (double count = 0;
      absl::SimpleAtod(digits, &count) && count * unit >= 1 && count * unit < 0x1p60) {
    return static_cast<int64_t>(count * unit);
  }
  throw CLI::ValidationError(
      absl::StrCat(flag, " takes a size such as 512MiB or 4GiB, not '", text, "'"));
}

void AddSize(CLI::App& command, const std::string& name, const std::string& help, int64_t& bytes) {
  command
      .add_option_function<std::string>(
          name, [name, &bytes](const std::string& text) { bytes = ParseBytes(name, text); }, help)
      ->type_name("SIZE");
}

void AddDuration(CLI::App& command, const std::string& name, const std::string& help,
                 absl::Duration& duration) {
  const auto set = [name, &duration](const std::string& text) {
    if (absl::ParseDuration(text, &duration) && duration >= absl::Milliseconds(1)) return;
    throw CLI::ValidationError(
        absl::StrCat(name, " takes a time such as 5s or 24h, not '", text, "'"));
  };
  command.add_option_function<std::string>(name, set, help)->type_name("TIME");
}

void AddExitWithStdin(CLI::App& command, bool& flag) {
  command.add_flag("--exit-with-stdin", flag,
                   "Exit when standard input ends, as when the program that holds it dies");
}

void ExitWithStdin(std::function<void()> tidy_up) {
  std::thread([tidy_up = std::move(tidy_up)] {
    for (char buffer[256]; TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer, sizeof buffer)) > 0;) {
    }
    tidy_up();
    _exit(0);
  }).detach();
}

absl::StatusOr<std::optional<Address>> MetricsAddress(const std::string& text) {
  if (text == kNoMetrics) return std::nullopt;
  return Address::Parse("--metrics", text);
}

absl::Status RunCoordinator(const CoordinatorFlags& flags) {
  CoordinatorOptions options = flags.options;
  HB_ASSIGN_OR_RETURN(options.listen, Address::Parse("--listen", flags.listen));
  HB_ASSIGN_OR_RETURN(options.metrics, MetricsAddress(flags.metrics));
  if (options.state.path.empty()) {
    HB_ASSIGN_OR_RETURN(options.state.path,
                        UserPath("XDG_STATE_HOME", ".local/state", "coordinator"));
  }
  options.jobs.max_running_jobs = flags.max_running_jobs;
  // Workers dial again every 0.4 s at most.
  options.jobs.gathering_time = absl::Milliseconds(500);
  if (flags.temporary) {
    options.state.sync = false;
    options.jobs.checkpoint_interval = absl::InfiniteDuration();
  }
  SetThreadCount(flags.threads);
  if (flags.exit_with_stdin) ExitWithStdin([] {});
  EnableEventLog();

  absl::Notification stop;
  const OnInterrupt interrupt([&] { stop.Notify(); });
  HB_ASSIGN_OR_RETURN(const auto coordinator, Coordinator::Start(options));
  std::optional<LocalWorker> worker;
  if (flags.with_worker) worker.emplace(coordinator->scheduler(), /*alone=*/false);
  // Programs that start a coordinator wait for this line.
  LogEvent("listening", {{"address", coordinator->address().ToString()},
                         {"metrics", coordinator->metrics_address()},
                         {"state_dir", options.state.path}});
  stop.WaitForNotification();
  LogEvent("stopping");
  return absl::OkStatus();
}

absl::Status RunWorker(const WorkerFlags& flags) {
  WorkerOptions options = flags.options;
  HB_ASSIGN_OR_RETURN(options.metrics, MetricsAddress(flags.metrics));
  if (options.memory_bytes == 0) options.memory_bytes = MemoryLimitBytes();
  SetThreadCount(flags.threads);
  if (flags.exit_with_stdin) {
    ExitWithStdin([folder = flags.private_folder] {
      if (!folder.empty()) RemovePrivateFolder(folder);
    });
  }
  EnableEventLog();
  HB_ASSIGN_OR_RETURN(const auto worker, Worker::Create(std::move(options)));
  const OnInterrupt interrupt([&] { worker->Drain(); });
  return worker->Run();
}

}  // namespace

void AddCoordinatorCommand(CommandLine& line) {
  const auto flags = std::make_shared<CoordinatorFlags>();
  CoordinatorOptions& options = flags->options;
  CLI::App& command = line.Add("coordinator", "Run a cluster's coordinator",
                               [flags] { return RunCoordinator(*flags); });
  command.add_option("--listen", flags->listen, "Where clients and workers call (127.0.0.1:7420)")
      ->type_name("HOST:PORT")
      ->envname("HORNBEAM_LISTEN");
  command
      .add_option("--metrics", flags->metrics, "Where to serve /metrics, or off (127.0.0.1:7421)")
      ->type_name("HOST:PORT");
  command
      .add_option("--state-dir", options.state.path,
                  "Where to keep tables, jobs and models (~/.local/state/hornbeam/coordinator)")
      ->type_name("DIR")
      ->envname("HORNBEAM_STATE_DIR");
  AddSize(command, "--state-quota", "The most that the state folder may hold",
          options.state.quota_bytes);
  AddDuration(command, "--expire-after", "How long an unused table or uploaded model is kept (24h)",
              options.lifetime);
  AddDuration(command, "--checkpoint-interval", "How often a running job is saved (5s)",
              options.jobs.checkpoint_interval);
  AddCount(command, "--max-running-jobs", "How many jobs share the workers; the rest queue (16)",
           1024, flags->max_running_jobs);
  AddCount(command, "--threads", "Threads for scoring, predicting and --with-worker (every core)",
           kMaxThreads, flags->threads);
  command.add_flag("--with-worker", flags->with_worker, "Also run tasks in this process");
  command.add_flag("--temporary", flags->temporary,
                   "The state folder will be thrown away: neither sync it nor checkpoint");
  AddExitWithStdin(command, flags->exit_with_stdin);
  AddCredentialFlags(command, options.credentials);
  command
      .add_option("--worker-token-file", options.worker_token_file,
                  "Tokens for workers alone (those of --token-file)")
      ->type_name("FILE")
      ->envname("HORNBEAM_WORKER_TOKEN_FILE")
      ->group("CREDENTIALS");
}

void AddWorkerCommand(CommandLine& line) {
  const auto flags = std::make_shared<WorkerFlags>();
  CLI::App& command =
      line.Add("worker", "Run tasks for a coordinator", [flags] { return RunWorker(*flags); });
  AddConnectionFlags(command, flags->options.coordinator, flags->options.credentials);
  AddCount(command, "--threads", "Threads for tasks (every core)", kMaxThreads, flags->threads);
  AddSize(command, "--memory", "The most that it may use (its cgroup's limit, or the machine's)",
          flags->options.memory_bytes);
  command.add_option("--metrics", flags->metrics, "Where to serve /metrics (off)")
      ->type_name("HOST:PORT");
  AddExitWithStdin(command, flags->exit_with_stdin);
  // What `train --workers` passes; an empty group hides it.
  command.add_option("--private-folder", flags->private_folder)->group("");
}

}  // namespace hornbeam
