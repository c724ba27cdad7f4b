#include "client/cli/cluster_flags.h"

#include <cstdlib>
#include <utility>

#include "client/cli/embedded_trainer.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/private_cluster.h"
#include "client/cli/signals.h"
#include "client/remote_trainer.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

constexpr char kCoordinatorVariable[] = "HORNBEAM_COORDINATOR";
constexpr int kMaxPrivateWorkers = 256;

// Ctrl-C stops the job, as it would in process.
class InterruptibleTrainer final : public RemoteTrainer {
 public:
  using RemoteTrainer::RemoteTrainer;

 private:
  const OnInterrupt interrupt_{[this] {
    CancelAwaited();
    DieInterrupted();
  }};
};

CLI::Option* AddCoordinatorFlag(CLI::App& command, std::string& coordinator) {
  return command.add_option("--coordinator", coordinator, "The address of a running coordinator")
      ->type_name("HOST:PORT")
      ->envname(kCoordinatorVariable);
}

}  // namespace

CLI::Option* AddCount(CLI::App& command, const std::string& name, const std::string& help, int most,
                      int& count) {
  return AddInteger(command, name, help, [name, most, &count](int value) {
    if (value < 1 || value > most) {
      throw CLI::ValidationError(absl::StrCat(name, " takes 1 to ", most, ", not ", value));
    }
    count = value;
  });
}

void AddCredentialFlags(CLI::App& command, CredentialFiles& files) {
  const auto add = [&](const char* name, const char* variable, std::string& path,
                       const char* help) {
    command.add_option(name, path, help)
        ->type_name("FILE")
        ->envname(variable)
        ->group("CREDENTIALS");
  };
  add("--token-file", "HORNBEAM_TOKEN_FILE", files.token_file,
      "Tokens, one a line (the coordinator's own, in your configuration folder)");
  add("--tls-cert", "HORNBEAM_TLS_CERT", files.tls_cert, "This end's certificate, in PEM form");
  add("--tls-key", "HORNBEAM_TLS_KEY", files.tls_key, "Its private key");
  add("--tls-ca", "HORNBEAM_TLS_CA", files.tls_ca,
      "The authority that must have signed the other end's certificate");
  command
      .add_flag("--insecure", files.insecure, "Let tokens and data leave this machine without TLS")
      ->envname("HORNBEAM_INSECURE")
      ->group("CREDENTIALS");
}

void AddConnectionFlags(CLI::App& command, std::string& coordinator, CredentialFiles& files) {
  AddCoordinatorFlag(command, coordinator)->required();
  AddCredentialFlags(command, files);
}

void AddClusterFlags(CLI::App& command, ClusterFlags& flags) {
  AddCoordinatorFlag(command, flags.coordinator)->group("WHERE");
  AddCount(command, "--workers", "Train on a private cluster of this many worker processes",
           kMaxPrivateWorkers, flags.workers)
      ->group("WHERE");
  AddCount(command, "--threads", "Threads for each worker (the cores, shared out)", kMaxThreads,
           flags.threads)
      ->group("WHERE");
  AddChoice(
      command, "--plan", "How work is shared out; it never changes the model (auto)",
      {{"auto", v1::PLAN_UNSPECIFIED}, {"spread", v1::PLAN_SPREAD}, {"whole", v1::PLAN_WHOLE}},
      [&flags](int plan) { flags.plan = static_cast<v1::Plan>(plan); })
      ->group("WHERE");
  AddCredentialFlags(command, flags.credentials);
}

absl::StatusOr<std::unique_ptr<Trainer>> OpenTrainer(const ClusterFlags& flags) {
  if (flags.workers > 0) {
    // A flag outranks a variable.
    const char* inherited = std::getenv(kCoordinatorVariable);
    if (!flags.coordinator.empty() && (inherited == nullptr || flags.coordinator != inherited)) {
      return BadInput(
          "--workers starts a cluster and --coordinator names one; give only one of them");
    }
    return OpenPrivateCluster(flags.workers, flags.threads);
  }
  SetThreadCount(flags.threads);
  if (flags.coordinator.empty()) return OpenInProcessTrainer();
  HB_ASSIGN_OR_RETURN(Client client, Client::Connect({.coordinator = flags.coordinator,
                                                      .credentials = flags.credentials,
                                                      .notice = Notice}));
  return std::make_unique<InterruptibleTrainer>(std::move(client));
}

}  // namespace hornbeam
