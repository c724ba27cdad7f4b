// How the process ends when it is interrupted, loses its reader or runs out of memory: with one
// line, exit status 1 and no temporary file left, never with a signal or a stack trace.
#pragma once

#include <functional>

namespace hornbeam {

// Call once, first thing in main.
void HandleSignals();

// Whether a write has met a pipe that nobody reads any more, as after `| head`.
bool ReaderHasGone();

// Ends the process as a signal does when no OnInterrupt lives. For a `stop` that only tidies up.
[[noreturn]] void DieInterrupted();

// While one of these lives, the first SIGINT, SIGTERM or SIGHUP calls `stop` on another thread
// instead of ending the process; `stop` should make the command return. A second signal ends the
// process. They nest, and every live one is called, newest first. Destruction waits for a running
// `stop`.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> stop);
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;
  ~OnInterrupt();

 private:
  const std::function<void()> stop_;
};

}  // namespace hornbeam
