// The commands of the `hornbeam` binary. Each is in the file of its name.
#pragma once

namespace hornbeam {

class CommandLine;

void AddTrainCommand(CommandLine& line);
void AddPredictCommand(CommandLine& line);
void AddEvaluateCommand(CommandLine& line);
void AddExplainCommand(CommandLine& line);
void AddShowCommand(CommandLine& line);
void AddSplitsCommand(CommandLine& line);
void AddInspectCommand(CommandLine& line);
void AddCompareCommand(CommandLine& line);
void AddExportCommand(CommandLine& line);
void AddCoordinatorCommand(CommandLine& line);
void AddWorkerCommand(CommandLine& line);
void AddJobsCommand(CommandLine& line);
void AddStatusCommand(CommandLine& line);

}  // namespace hornbeam
