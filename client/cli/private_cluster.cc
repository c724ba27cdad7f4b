#include "client/cli/private_cluster.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/cli/embedded_trainer.h"
#include "client/cli/signals.h"
#include "coordinator/services.h"
#include "core/util/atomic_file.h"
#include "core/util/parallel.h"
#include "rpc/server.h"
#include "worker/memory.h"

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

constexpr char kSocketFile[] = "socket";
constexpr char kTokenFile[] = "token";
constexpr char kLogFile[] = "log";
// A socket's whole path must fit in 107 bytes.
constexpr size_t kLongestParent = 80;
constexpr int64_t kLeastWorkerBytes = 256 << 20;
constexpr int kMaxReplacements = 100;
constexpr absl::Duration kJoinTime = absl::Minutes(1);

absl::StatusOr<fs::path> MakeFolder() {
  std::error_code error;
  fs::path parent = fs::absolute(fs::temp_directory_path(error), error);
  if (error || parent.native().size() > kLongestParent) parent = "/tmp";
  std::string folder = parent / "hornbeam-XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return fs::path(folder);
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot make a folder in ", parent.string()));
}

// The variables that describe another cluster must not reach this one's workers.
std::vector<char*> WorkerEnvironment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("HORNBEAM_")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

class PrivateCluster final : public EmbeddedTrainer::Crew {
 public:
  explicit PrivateCluster(Scheduler& scheduler) : scheduler_(scheduler) {}
  ~PrivateCluster() override {
    Disband();
    for (const int end : lifeline_) close(end);
  }

  absl::Status Start(CoordinatorMetrics& metrics, const std::vector<int>& threads) {
    absl::MutexLock lock(mutex_);
    HB_ASSIGN_OR_RETURN(folder_, MakeFolder());
    HB_RETURN_IF_ERROR(EnsureTokenFile(folder_ / kTokenFile));
    HB_ASSIGN_OR_RETURN(const auto tokens, TokenList::Open(folder_ / kTokenFile));
    if (pipe2(lifeline_, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot start workers");
    service_ = NewClusterService(scheduler_, metrics, tokens);
    grpc::Service* const services[] = {service_.get()};
    HB_ASSIGN_OR_RETURN(
        server_,
        Server::Start({.listen = {.path = folder_ / kSocketFile}, .tokens = tokens}, services));
    memory_bytes_ = std::max<int64_t>(MemoryLimitBytes() / threads.size(), kLeastWorkerBytes);
    for (const int count : threads) HB_RETURN_IF_ERROR(Spawn(children_.emplace_back(Child{count})));
    return absl::OkStatus();
  }

  absl::Status Muster() override {
    const absl::Time deadline = absl::Now() + kJoinTime;
    while (true) {
      {
        absl::MutexLock lock(mutex_);
        HB_RETURN_IF_ERROR(ReplaceTheDead());
        mustered_ = mustered_ || Joined() == children_.size();
        if (mustered_) return absl::OkStatus();
        if (absl::Now() > deadline) return Failure("the workers did not start");
      }
      absl::SleepFor(absl::Milliseconds(1));
    }
  }

 private:
  struct Child {
    int threads = 1;
    // 0 once it has been reaped.
    pid_t pid = 0;
  };

  size_t Joined() const {
    return scheduler_.Read(
        [](const TaskSchedule& schedule) { return schedule.UsableWorkers().size(); });
  }

  absl::Status Spawn(Child& child) {
    std::vector<std::string> arguments = {program_,
                                          "worker",
                                          "--coordinator",
                                          server_->address().ToString(),
                                          "--token-file",
                                          folder_ / kTokenFile,
                                          "--threads",
                                          absl::StrCat(child.threads),
                                          "--memory",
                                          absl::StrCat(memory_bytes_),
                                          "--exit-with-stdin",
                                          "--private-folder",
                                          folder_};
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);

    // However this process ends, the pipe closes and the worker sees its input end.
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, lifeline_[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder_ / kLogFile).c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    const int error = posix_spawn(&child.pid, program_.c_str(), &files, nullptr, argv.data(),
                                  WorkerEnvironment().data());
    posix_spawn_file_actions_destroy(&files);
    if (error == 0) return absl::OkStatus();
    child.pid = 0;
    return absl::InternalError(
        absl::StrCat("cannot start a worker: ", std::generic_category().message(error)));
  }

  absl::Status ReplaceTheDead() {
    for (Child& child : children_) {
      if (child.pid == 0 || waitpid(child.pid, nullptr, WNOHANG) == 0) continue;
      child.pid = 0;
      if (++replacements_ > kMaxReplacements) return Failure("the workers keep ending");
      HB_RETURN_IF_ERROR(Spawn(child));
    }
    return absl::OkStatus();
  }

  absl::Status Failure(std::string_view what) const {
    const std::string log = ReadFile(folder_ / kLogFile).value_or("");
    const std::string_view text = absl::StripAsciiWhitespace(log);
    return absl::InternalError(
        absl::StrCat(what, "; the last that one said is: ", text.substr(text.rfind('\n') + 1)));
  }

  // Workers hold only caches, so there is nothing to wait for.
  void Disband() {
    absl::MutexLock lock(mutex_);
    std::erase_if(children_, [](const Child& child) { return child.pid == 0; });
    for (const Child& child : children_) kill(child.pid, SIGKILL);
    for (const Child& child : children_) TEMP_FAILURE_RETRY(waitpid(child.pid, nullptr, 0));
    children_.clear();
    if (!folder_.empty()) RemovePrivateFolder(folder_);
  }

  Scheduler& scheduler_;
  const std::string program_ = fs::read_symlink("/proc/self/exe");
  // Guards the rest against the thread of `interrupt_`.
  absl::Mutex mutex_;
  fs::path folder_;
  int lifeline_[2] = {-1, -1};
  std::shared_ptr<grpc::Service> service_;
  std::unique_ptr<Server> server_;
  int64_t memory_bytes_ = 0;
  std::vector<Child> children_;
  int replacements_ = 0;
  bool mustered_ = false;
  const OnInterrupt interrupt_{[this] {
    Disband();
    DieInterrupted();
  }};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Trainer>> OpenPrivateCluster(int workers, int threads) {
  const int cores = ThreadCount();
  std::vector<int> shares(workers, threads);
  if (threads == 0) {
    for (int i = 0; i < workers; ++i) shares[i] = std::max((cores + i) / workers, 1);
  } else {
    SetThreadCount(std::min(cores, workers * threads));
  }
  return EmbeddedTrainer::Open(
      [&](Scheduler& scheduler,
          CoordinatorMetrics& metrics) -> absl::StatusOr<std::unique_ptr<EmbeddedTrainer::Crew>> {
        auto cluster = std::make_unique<PrivateCluster>(scheduler);
        HB_RETURN_IF_ERROR(cluster->Start(metrics, shares));
        return cluster;
      });
}

void RemovePrivateFolder(const fs::path& folder) {
  for (const char* file : {kSocketFile, kTokenFile, kLogFile}) unlink((folder / file).c_str());
  rmdir(folder.c_str());
}

}  // namespace hornbeam
