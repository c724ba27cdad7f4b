#include "client/cli/cluster_flags.h"

#include <CLI/CLI.hpp>

#include "client/cli/embedded_trainer.h"
#include "core/util/parallel.h"

namespace hornbeam {

void AddClusterFlags(CLI::App& command, ClusterFlags& flags) {
  command.add_option("--threads", flags.threads, "Threads for each worker")
      ->check(CLI::Range(1, 4096));
  command
      .add_option_function<std::string>(
          "--plan",
          [&flags](const std::string& name) {
            flags.plan = name == "spread"  ? v1::PLAN_SPREAD
                         : name == "whole" ? v1::PLAN_WHOLE
                                           : v1::PLAN_UNSPECIFIED;
          },
          "How work is shared out; it never changes the model")
      ->check(CLI::IsMember({"auto", "spread", "whole"}));
}

absl::StatusOr<std::unique_ptr<Trainer>> OpenTrainer(const ClusterFlags& flags) {
  SetThreadCount(flags.threads);
  return OpenInProcessTrainer();
}

}  // namespace hornbeam
