// A worker process: dials its coordinator, runs what it is given, and dials again when cut off.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "rpc/address.h"
#include "rpc/credentials.h"
#include "worker/task_runner.h"

namespace hornbeam {

struct WorkerOptions {
  std::string coordinator;
  CredentialFiles credentials;
  // For the whole process.
  int64_t memory_bytes = 0;
  std::optional<Address> metrics;
  int protocol_version = kProtocolVersion;
  decltype(TaskRunnerOptions::run) run = RunTask;
};

// Runs tasks on all of the pool's threads.
class Worker {
 public:
  static absl::StatusOr<std::unique_ptr<Worker>> Create(WorkerOptions options);
  virtual ~Worker() = default;

  // Returns after Drain, or when the coordinator refuses this worker.
  virtual absl::Status Run() = 0;
  // Lets the running tasks finish, for up to 25 seconds, and takes no more. Any thread may call it.
  virtual void Drain() = 0;
};

}  // namespace hornbeam
