// A coordinator that clients and workers call over gRPC, with its state on disk.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "coordinator/job_manager.h"
#include "coordinator/state_dir.h"
#include "rpc/address.h"
#include "rpc/credentials.h"

namespace hornbeam {

struct CoordinatorOptions {
  Address listen;
  std::optional<Address> metrics;
  // With no token file, it keeps one in the user's configuration folder.
  CredentialFiles credentials;
  // If given, workers need one of these tokens, and those open nothing else.
  std::string worker_token_file;
  StateOptions state;
  JobManagerOptions jobs;
  // How long an unused table or uploaded model is kept.
  absl::Duration lifetime = absl::Hours(24);
};

class Coordinator {
 public:
  // It serves from here on.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(const CoordinatorOptions& options);
  // Unfinished jobs stay in the state folder, for the next start to resume.
  virtual ~Coordinator() = default;

  virtual const Address& address() const = 0;
  // Empty if it serves none.
  virtual std::string metrics_address() const = 0;
  virtual Scheduler& scheduler() = 0;
};

}  // namespace hornbeam
