// The `hornbeam` binary.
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
  return line.Run(argc, argv);
}
