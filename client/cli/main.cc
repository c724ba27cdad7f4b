// The `hornbeam` binary.
#include <cstdio>
#include <cstdlib>

#include "client/cli/command.h"
#include "client/cli/commands.h"
#include "client/cli/signals.h"

// NOLINTNEXTLINE(bugprone-exception-escape): HandleSignals reports whatever escapes.
int main(int argc, char** argv) {
  hornbeam::HandleSignals();
  hornbeam::CommandLine line;
  // In the order that --help lists them.
  hornbeam::AddTrainCommand(line);
  hornbeam::AddPredictCommand(line);
  hornbeam::AddEvaluateCommand(line);
  hornbeam::AddExplainCommand(line);
  hornbeam::AddShowCommand(line);
  hornbeam::AddSplitsCommand(line);
  hornbeam::AddInspectCommand(line);
  hornbeam::AddCompareCommand(line);
  hornbeam::AddExportCommand(line);
  hornbeam::AddCoordinatorCommand(line);
  hornbeam::AddWorkerCommand(line);
  hornbeam::AddJobsCommand(line);
  hornbeam::AddStatusCommand(line);
  const int status = line.Run(argc, argv);
#ifdef __SANITIZE_ADDRESS__
  return status;  // Leaks are looked for at exit.
#else
  // The libraries' destructors take longer than training on a small table.
  std::fflush(nullptr);
  std::_Exit(status);
#endif
}
