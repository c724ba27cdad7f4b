// `hornbeam train`: reads a table, trains one model, saves it and says how good it is.
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "absl/time/clock.h"
#include "client/cli/cluster_flags.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/read_flags.h"
#include "client/cli/training_flags.h"
#include "client/cli/training_output.h"
#include "client/report/figures.h"
#include "coordinator/training.h"
#include "core/model/model_file.h"
#include "core/model/options.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

struct TrainFlags {
  TrainingFlags training;
  std::optional<std::string> output;
  bool detach = false;
  bool json = false;
};

// penguins-forest.hbm, then penguins-forest-2.hbm and so on.
std::string NumberedName(const TrainFlags& flags, int number) {
  std::string stem = std::filesystem::path(flags.training.data).filename();
  stem.resize(std::min({stem.find_first_of(".*?["), stem.size(), size_t{100}}));
  if (stem.empty() || stem.starts_with('-')) stem = "model";
  return absl::StrCat(stem, "-", ModelName(flags.training.options.model()),
                      number > 1 ? absl::StrCat("-", number) : "", ".hbm");
}

std::string UnusedName(const TrainFlags& flags) {
  std::error_code unreadable;
  for (int number = 1;; ++number) {
    std::string name = NumberedName(flags, number);
    if (!std::filesystem::exists(std::filesystem::symlink_status(name, unreadable))) return name;
  }
}

absl::StatusOr<std::string> Save(const TrainFlags& flags, const v1::Model& model) {
  while (true) {
    std::string path = flags.output.value_or(UnusedName(flags));
    // A power cut must not take the old model and the new one both.
    std::error_code unreadable;
    const bool sync = std::filesystem::exists(path, unreadable);
    absl::Status saved =
        SaveModel(model, path, {.sync = sync, .replace = flags.output.has_value()});
    if (saved.ok()) return path;
    // Another run can take the name in between.
    if (flags.output || !absl::IsAlreadyExists(saved)) return saved;
  }
}

absl::Status CheckFlags(const TrainFlags& flags) {
  const v1::TrainOptions& options = flags.training.options;
  HB_RETURN_IF_ERROR(CheckOptions(options));
  if (options.has_prune() && options.model() != v1::MODEL_KIND_TREE) {
    return BadInput("--prune does not apply to --model ", ModelName(options.model()));
  }
  if (flags.detach) {
    if (flags.training.cluster.coordinator.empty()) return BadInput("--detach needs --coordinator");
    if (!flags.output) return absl::OkStatus();
    return BadInput("-o does not apply with --detach; `hornbeam jobs fetch` saves the model later");
  }
  if (flags.output && (flags.output->empty() || flags.output == "-")) {
    return BadInput("-o needs the name of a file to save the model in");
  }
  return CheckOutputPath(flags.output.value_or(UnusedName(flags)), flags.training);
}

absl::StatusOr<TrainedModel> TrainInView(Trainer& trainer, const TableSource& table,
                                         const JobRequest& request) {
  ProgressDisplay display;
  return trainer.Train(table, request,
                       {.progress = [&](size_t, const v1::Job& job) { display.Show(job); },
                        .notice = [](size_t, std::string_view text) { Notice(text); }});
}

absl::Status RunTrain(const TrainFlags& flags) {
  const absl::Time start = absl::Now();
  HB_RETURN_IF_ERROR(CheckFlags(flags));
  HB_ASSIGN_OR_RETURN(const auto trainer, OpenTrainer(flags.training.cluster));
  HB_ASSIGN_OR_RETURN(const auto table, ReadTable(flags.training));
  const JobRequest request{flags.training.options, flags.training.cluster.plan};
  // Here, so that a bad option costs no upload.
  HB_RETURN_IF_ERROR(ResolveJobOptions(table->info(), request.options).status());
  if (flags.detach) {
    HB_ASSIGN_OR_RETURN(const std::string id, trainer->Detach(*table, request));
    return flags.json ? PrintJson({{"id", id}}) : Print(TerminalSafe(id) + "\n");
  }

  Notice(absl::StrCat("training the ", ModelName(request.options.model()), " on a table of ",
                      Count(table->rows() - table->info().validation_rows(), "row"), " and ",
                      Count(table->feature_count(), "feature")));
  HB_ASSIGN_OR_RETURN(const TrainedModel trained, TrainInView(*trainer, *table, request));
  HB_ASSIGN_OR_RETURN(const std::string path, Save(flags, trained.model));
  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  if (!flags.json) {
    return Print(absl::StrCat(TrainingText(trained.model), "\nTrained in ", Seconds(seconds),
                              " and saved to ", TerminalSafe(path), "\n"));
  }
  Json result = TrainingJson(trained.model);
  result["seconds"] = seconds;
  result["path"] = path;
  return PrintJson(result);
}

}  // namespace

void AddTrainCommand(CommandLine& line) {
  const auto flags = std::make_shared<TrainFlags>();
  v1::TrainOptions& options = flags->training.options;
  CLI::App& command = line.Add("train", "Train a model on a table and save it",
                               [flags] { return RunTrain(*flags); });
  AddChoice(command, "--model", "What to train (forest)", ModelChoices(),
            [&](int kind) { options.set_model(static_cast<v1::ModelKind>(kind)); });
  command
      .add_option_function<std::string>(
          "-o,--output", [flags](const std::string& path) { flags->output = path; },
          "Where to save the model (a new name in this folder)")
      ->type_name("MODEL");
  AddNumber(command, "--test-fraction",
            "The share of rows kept from training and validation, and scored at the end",
            [&](double share) { options.set_test_fraction(share); })
      ->type_name("F");
  command.add_flag("--detach", flags->detach, "With --coordinator: print the job's id and return");
  AddJsonFlag(command, flags->json);
  AddTrainingFlags(command, flags->training);
}

}  // namespace hornbeam
