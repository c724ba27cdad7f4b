#include "client/cli/signals.h"

#include <poll.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <ranges>
#include <thread>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "core/util/atomic_file.h"

namespace hornbeam {
namespace {

struct Listeners {
  absl::Mutex mutex;
  std::vector<const std::function<void()>*> stops ABSL_GUARDED_BY(mutex);
};

Listeners& TheListeners() {
  static auto* const listeners = new Listeners;
  return *listeners;
}

// Posting a semaphore is one of the few things that a signal handler may do.
sem_t interrupts;
std::atomic<bool> pipe_broke = false;

// Allocates nothing, as memory may be what ran out.
[[noreturn]] void Die(const char* reason) {
  AbandonOpenFiles();
  std::fprintf(stderr, "%serror: %s\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", reason);
  _exit(1);
}

[[noreturn]] void DieOfException() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    Die("out of memory");
  } catch (const std::exception& error) {
    Die(error.what());
  } catch (...) {
    Die("an unknown exception was thrown");
  }
  Die("internal fault");
}

void CallListeners() {
  Listeners& listeners = TheListeners();
  const absl::MutexLock lock(listeners.mutex);
  if (listeners.stops.empty()) DieInterrupted();
  for (const auto* stop : std::views::reverse(listeners.stops)) (*stop)();
}

void WatchInterrupts() {
  TEMP_FAILURE_RETRY(sem_wait(&interrupts));
  std::thread(CallListeners).detach();
  TEMP_FAILURE_RETRY(sem_wait(&interrupts));
  DieInterrupted();
}

}  // namespace

void HandleSignals() {
  std::set_terminate(DieOfException);
  // Both then come back as errors from the write that raised them.
  std::signal(SIGPIPE, [](int) { pipe_broke = true; });
  std::signal(SIGXFSZ, SIG_IGN);
  sem_init(&interrupts, 0, 0);
  const auto post = [](int) { sem_post(&interrupts); };
  std::signal(SIGINT, post);
  std::signal(SIGTERM, post);
  // nohup asks for SIGHUP to stay ignored.
  if (std::signal(SIGHUP, post) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  std::thread(WatchInterrupts).detach();
}

bool ReaderHasGone() {
  pollfd output = {.fd = STDOUT_FILENO};
  return pipe_broke && poll(&output, 1, 0) > 0;
}

void DieInterrupted() { Die("interrupted"); }

OnInterrupt::OnInterrupt(std::function<void()> stop) : stop_(std::move(stop)) {
  Listeners& listeners = TheListeners();
  const absl::MutexLock lock(listeners.mutex);
  listeners.stops.push_back(&stop_);
}

OnInterrupt::~OnInterrupt() {
  Listeners& listeners = TheListeners();
  const absl::MutexLock lock(listeners.mutex);
  std::erase(listeners.stops, &stop_);
}

}  // namespace hornbeam
