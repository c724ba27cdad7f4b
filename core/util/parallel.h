// The process's one thread pool.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace hornbeam {

// Limits the pool to `threads`. Call it before any parallel work; the default is every core.
void SetThreadCount(int threads);
int ThreadCount();

// Runs body(0) to body(count - 1) on the calling thread and on whichever of the pool's are idle.
// Calls may nest. While it waits, the caller takes on no work from outside this call.
void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

// The same; returns the failure of the lowest index, so that errors repeat from run to run.
absl::Status ParallelForStatus(size_t count, absl::FunctionRef<absl::Status(size_t)> body);

// Queues `work` for the pool and returns. At most ThreadCount() such calls run at a time, and their
// ParallelFor calls share those threads. `work` must not throw.
void RunInPool(std::function<void()> work);

// Runs a function once. Callers that arrive meanwhile help with its ParallelFor calls.
class SharedOnce {
 public:
  SharedOnce();
  ~SharedOnce();
  void Call(absl::FunctionRef<void()> function);

 private:
  struct Flag;
  std::unique_ptr<Flag> flag_;
};

}  // namespace hornbeam
