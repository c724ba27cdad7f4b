// `hornbeam compare`: cross-validates several kinds of model and says which to pick.
#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/commands.h"
#include "client/cli/cross_validation.h"
#include "client/cli/output.h"
#include "client/cli/text_table.h"
#include "client/cli/training_flags.h"
#include "client/report/comparison_page.h"
#include "core/model/fingerprint.h"
#include "core/model/options.h"
#include "core/util/atomic_file.h"

namespace hornbeam {
namespace {

constexpr int kMostFolds = 100;

struct CompareFlags {
  TrainingFlags training;
  std::vector<v1::ModelKind> kinds = {v1::MODEL_KIND_TREE, v1::MODEL_KIND_FOREST,
                                      v1::MODEL_KIND_MLP};
  int folds = 5;
  std::string output;
  std::string axes;
  bool json = false;
};

std::vector<v1::ModelKind> ParseKinds(const std::string& list) {
  std::vector<v1::ModelKind> kinds;
  for (const std::string_view name : absl::StrSplit(list, ',')) {
    const auto kind = static_cast<v1::ModelKind>(ParseChoice("--models", ModelChoices(), name));
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
  }
  return kinds;
}

absl::Status CheckFlags(const CompareFlags& flags) {
  if (flags.folds < 2 || flags.folds > kMostFolds) {
    return BadInput("--folds must be from 2 to ", kMostFolds, ", not ", flags.folds);
  }
  if (flags.output == "-") return BadInput("-o needs the name of a file to write the report to");
  if (!flags.axes.empty() && flags.output.empty()) {
    return BadInput("--axes applies only to the report; give -o REPORT.html");
  }
  v1::TrainOptions options = flags.training.options;
  HB_RETURN_IF_ERROR(CheckApplicable(options, flags.kinds, "--models"));
  for (const v1::ModelKind kind : flags.kinds) {
    options.set_model(kind);
    HB_RETURN_IF_ERROR(CheckOptions(ApplicableOptions(options)));
  }
  HB_RETURN_IF_ERROR(CheckTextOutputName(flags.output, "HTML"));
  return CheckOutputPath(flags.output, flags.training);
}

// Every fold's test rows would then be among those that pruning and early stopping go by.
absl::Status CheckValidationRows(const TableSource& table) {
  const int64_t own_rows = table.rows() - table.info().validation_rows();
  if (own_rows != table.info().validation_rows()) return absl::OkStatus();
  HB_ASSIGN_OR_RETURN(const auto own, FingerprintRows(table, 0, own_rows));
  HB_ASSIGN_OR_RETURN(const auto validation, FingerprintRows(table, own_rows, table.rows()));
  if (!SameRows(own, validation)) return absl::OkStatus();
  return BadInput("--validation holds the same rows as the table, so the models would be tuned on ",
                  "the rows that score them; give other rows, or leave it out");
}

absl::Status WritePage(const std::string& path, const TableSource& table,
                       const Comparison& comparison, std::optional<Axes> axes) {
  if (!axes) axes = ImportantAxes(table.schema(), comparison.summary, comparison.importances);
  std::optional<BoundaryDrawer> drawer;
  if (axes) {
    HB_ASSIGN_OR_RETURN(drawer, BoundaryDrawer::Create(table, comparison.summary, *axes));
  }
  HB_RETURN_IF_ERROR(WriteFile(path, ComparisonPage(comparison, drawer ? &*drawer : nullptr)));
  Notice("wrote the report to " + path);
  return absl::OkStatus();
}

std::string ComparisonText(const Comparison& comparison) {
  const PageTable rows = comparison.Table();
  TextTable table("lrrrrl");
  table.AddRow(rows.header);
  for (const std::vector<std::string>& row : rows.rows) table.AddRow(row);
  return absl::StrCat(comparison.Description(), "\n\n", table.Render("  "), "\n",
                      absl::StrJoin(comparison.Verdict(), "\n"), "\n");
}

Json ComparisonJson(const Comparison& comparison) {
  Json json = {{"target", comparison.schema.target().name()},
               {"rows", comparison.rows},
               {"folds", comparison.folds},
               {"metric", MetricWord(comparison.metric)},
               {"pick", comparison.contenders[0].name},
               {"within_noise", comparison.Gap(comparison.contenders[1]).within_noise()},
               {"verdict", absl::StrJoin(comparison.Verdict(), " ")}};
  for (const Contender& contender : comparison.contenders) {
    const Spread score = SpreadOf(contender.scores);
    const FoldDifference gap = comparison.Gap(contender);
    json["models"].push_back({{"model", contender.name},
                              {"score", score.mean},
                              {"spread", score.deviation},
                              {"fold_scores", contender.scores},
                              {"behind_best", gap.mean},
                              {"noise", gap.margin},
                              {"training_seconds", contender.training_seconds},
                              {"prediction_seconds_per_row", contender.prediction_seconds_per_row},
                              {"leaves", std::llround(contender.leaves)},
                              {"weights", std::llround(contender.weights)}});
  }
  return json;
}

absl::Status RunCompare(const CompareFlags& flags) {
  HB_RETURN_IF_ERROR(CheckFlags(flags));
  HB_ASSIGN_OR_RETURN(const auto trainer, OpenTrainer(flags.training.cluster));
  HB_ASSIGN_OR_RETURN(const auto table, ReadTable(flags.training));
  HB_RETURN_IF_ERROR(CheckValidationRows(*table));
  std::optional<Axes> axes;
  if (!flags.axes.empty()) {
    HB_ASSIGN_OR_RETURN(axes, NamedAxes(table->schema(), flags.axes));
  }
  const CrossValidationOptions options{{flags.training.options, flags.training.cluster.plan},
                                       flags.kinds,
                                       flags.folds,
                                       /*for_page=*/!flags.output.empty()};
  HB_ASSIGN_OR_RETURN(const Comparison comparison, CrossValidate(*trainer, *table, options));
  if (options.for_page) HB_RETURN_IF_ERROR(WritePage(flags.output, *table, comparison, axes));
  return flags.json ? PrintJson(ComparisonJson(comparison)) : Print(ComparisonText(comparison));
}

}  // namespace

void AddCompareCommand(CommandLine& line) {
  const auto flags = std::make_shared<CompareFlags>();
  CLI::App& command = line.Add("compare", "Cross-validate several models and say which to pick",
                               [flags] { return RunCompare(*flags); });
  command
      .add_option_function<std::string>(
          "--models", [flags](const std::string& list) { flags->kinds = ParseKinds(list); },
          "Any of tree, forest, mlp, perceptron and hybrid (tree,forest,mlp)")
      ->type_name("A,B");
  AddInteger(command, "--folds", "How many parts to cut the rows into (5)",
             [flags](int folds) { flags->folds = folds; });
  command.add_option("-o,--output", flags->output, "Also write a report with pictures")
      ->type_name("REPORT.html");
  command
      .add_option("--axes", flags->axes,
                  "The columns to draw decision boundaries over (the two most important)")
      ->type_name("X,Y");
  AddJsonFlag(command, flags->json);
  AddTrainingFlags(command, flags->training);
}

}  // namespace hornbeam
