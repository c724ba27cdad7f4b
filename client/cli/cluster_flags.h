// The flags that say where training runs, and the Trainer that they describe.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/trainer.h"
#include "rpc/credentials.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace hornbeam {

struct ClusterFlags {
  // Empty unless a running cluster is to be used.
  std::string coordinator;
  CredentialFiles credentials;
  // 0 where the flag was not given.
  int workers = 0;
  int threads = 0;
  v1::Plan plan = v1::PLAN_UNSPECIFIED;
};

// --workers, --coordinator, --threads, --plan and the credential flags, with their HORNBEAM_*
// variables. `flags` must outlive the parse. --detach is the command's own flag.
void AddClusterFlags(CLI::App& command, ClusterFlags& flags);

// --token-file, --tls-cert, --tls-key, --tls-ca and --insecure, with their variables.
void AddCredentialFlags(CLI::App& command, CredentialFiles& files);
// Those, and a --coordinator that must be given.
void AddConnectionFlags(CLI::App& command, std::string& coordinator, CredentialFiles& files);
// A whole number from 1 to `most`.
CLI::Option* AddCount(CLI::App& command, const std::string& name, const std::string& help, int most,
                      int& count);

// Call it before reading the table: it applies --threads to this process, fails early if there is
// no coordinator at the address, and lets a private cluster's workers start meanwhile.
absl::StatusOr<std::unique_ptr<Trainer>> OpenTrainer(const ClusterFlags& flags);

}  // namespace hornbeam
