#include "client/cli/training_flags.h"

#include "absl/strings/str_split.h"
#include "client/cli/output.h"
#include "client/cli/read_flags.h"
#include "core/model/options.h"
#include "core/table/training_reader.h"

namespace hornbeam {
namespace {

// Lists the flags from the `first`th on under one heading of --help.
void GroupSince(CLI::App& command, size_t first, const std::string& heading) {
  const std::vector<CLI::Option*> flags = command.get_options();
  for (size_t i = first; i < flags.size(); ++i) flags[i]->group(heading);
}

void AddRowFlags(CLI::App& command, v1::TrainOptions& options) {
  AddChoice(command, "--class-weight", "Weigh rows so that every class counts the same",
            {{"balanced", 1}}, [&](int) { options.set_balance_classes(true); });
  AddNumber(command, "--validation-fraction",
            "The share of rows held out to prune or to stop on (0.1 to 0.2; a forest needs none)",
            [&](double share) { options.set_validation_fraction(share); })
      ->type_name("F");
  AddChoice(command, "--metric", "What pruning, early stopping and comparisons go by",
            MetricChoices(),
            [&](int metric) { options.set_metric(static_cast<v1::Metric>(metric)); });
  AddSeed(command, [&](uint64_t seed) { options.set_seed(seed); });
}

void AddPruneFlags(CLI::App& command, v1::TrainOptions& options) {
  const size_t first = command.get_options().size();
  AddChoice(command, "--prune", "How to cut the tree back (auto: if rows are held out)",
            {{"auto", v1::PRUNING_UNSPECIFIED},
             {"none", v1::PRUNING_NONE},
             {"reduced-error", v1::PRUNING_REDUCED_ERROR},
             {"cost-complexity", v1::PRUNING_COST_COMPLEXITY}},
            [&](int way) { options.mutable_prune()->set_method(static_cast<v1::Pruning>(way)); });
  AddNumber(command, "--ccp-alpha", "The price of a leaf (chosen on validation rows)",
            [&](double alpha) { options.mutable_prune()->set_ccp_alpha(alpha); });
  GroupSince(command, first, "Tree");
}

void AddForestFlags(CLI::App& command, v1::TrainOptions& options) {
  const size_t first = command.get_options().size();
  AddInteger(command, "--trees", "How many trees to grow (100)",
             [&](int count) { options.mutable_forest()->set_trees(count); });
  AddInteger(command, "--max-features", "How many columns each node tries",
             [&](int count) { options.mutable_forest()->set_max_features(count); });
  GroupSince(command, first, "Forest");
}

void AddNetworkFlags(CLI::App& command, v1::TrainOptions& options) {
  const size_t first = command.get_options().size();
  const auto network = [&options] { return options.mutable_network(); };
  const auto set_hidden = [=](const std::string& widths) {
    for (const std::string_view width : absl::StrSplit(widths, ',')) {
      network()->add_hidden(ParseInteger("--hidden", width));
    }
  };
  command
      .add_option_function<std::string>("--hidden", set_hidden,
                                        "The hidden layers' widths (128,128)")
      ->type_name("N,N");
  AddChoice(command, "--activation", "The hidden layers' function (relu)",
            {{"relu", v1::ACTIVATION_RELU},
             {"sigmoid", v1::ACTIVATION_SIGMOID},
             {"tanh", v1::ACTIVATION_TANH}},
            [=](int value) { network()->set_activation(static_cast<v1::Activation>(value)); });
  AddChoice(command, "--optimizer", "How gradients move the weights (adam)",
            {{"adam", v1::OPTIMIZER_ADAM}, {"sgd", v1::OPTIMIZER_SGD}},
            [=](int value) { network()->set_optimizer(static_cast<v1::Optimizer>(value)); });
  AddChoice(command, "--loss", "What to minimize",
            {{"cross-entropy", v1::LOSS_CROSS_ENTROPY}, {"squared-error", v1::LOSS_SQUARED_ERROR}},
            [=](int value) { network()->set_loss(static_cast<v1::Loss>(value)); });
  AddNumber(command, "--learning-rate", "The size of a step; a perceptron takes it too",
            [=](double rate) { network()->set_learning_rate(rate); });
  AddNumber(command, "--momentum", "The share of the last step that SGD or Adam keeps",
            [=](double share) { network()->set_momentum(share); });
  AddNumber(command, "--weight-decay", "How hard weights are pulled toward zero",
            [=](double decay) { network()->set_weight_decay(decay); });
  AddNumber(command, "--dropout", "The share of hidden units left out of each step",
            [=](double share) { network()->set_dropout(share); });
  AddInteger(command, "--batch-size", "The rows in a step",
             [=](int rows) { network()->set_batch_size(rows); });
  AddInteger(command, "--epochs", "The most passes over the rows; a perceptron takes it too",
             [=](int epochs) { network()->set_epochs(epochs); });
  AddInteger(command, "--patience", "Stop after this many epochs with no gain; 0 never stops early",
             [=](int epochs) { network()->set_patience(epochs); });
  GroupSince(command, first, "MLP and hybrid");
}

}  // namespace

Choices ModelChoices() {
  Choices choices;
  for (int kind = v1::MODEL_KIND_FOREST; kind <= v1::ModelKind_MAX; ++kind) {
    choices.emplace_back(ModelName(static_cast<v1::ModelKind>(kind)), kind);
  }
  return choices;
}

Choices MetricChoices() {
  Choices choices;
  for (int metric = v1::METRIC_ACCURACY; metric <= v1::Metric_MAX; ++metric) {
    choices.emplace_back(MetricWord(static_cast<v1::Metric>(metric)), metric);
  }
  return choices;
}

void AddGrowthFlags(CLI::App& command, v1::TrainOptions& options) {
  const size_t first = command.get_options().size();
  const auto tree = [&options] { return options.mutable_tree(); };
  AddChoice(command, "--criterion", "How a split is scored (gini or squared-error)",
            {{"gini", v1::CRITERION_GINI},
             {"entropy", v1::CRITERION_ENTROPY},
             {"gain-ratio", v1::CRITERION_GAIN_RATIO},
             {"squared-error", v1::CRITERION_SQUARED_ERROR}},
            [=](int value) { tree()->set_criterion(static_cast<v1::Criterion>(value)); });
  command.add_flag_callback(
      "--multiway", [=] { tree()->set_multiway(true); },
      "One branch for each of a category's values");
  AddInteger(command, "--max-depth", "The most tests on a path",
             [=](int depth) { tree()->set_max_depth(depth); });
  AddInteger(command, "--max-leaves", "Grow the best split first, up to this many leaves",
             [=](int leaves) { tree()->set_max_leaves(leaves); });
  AddInteger(command, "--min-samples-split", "The fewest rows that a node needs to be split",
             [=](int rows) { tree()->set_min_samples_split(rows); });
  AddInteger(command, "--min-samples-leaf", "The fewest rows in a leaf",
             [=](int rows) { tree()->set_min_samples_leaf(rows); });
  AddNumber(command, "--min-gain", "The least fall in impurity that a split must bring",
            [=](double gain) { tree()->set_min_gain(gain); });
  GroupSince(command, first, "Tree, forest and hybrid");
}

void AddTrainingFlags(CLI::App& command, TrainingFlags& flags) {
  AddInput(command, "DATA", "The table: CSV, Parquet or Arrow", flags.data);
  AddRoleFlags(command, flags.read.roles);
  AddValidationFlag(command, flags.read);
  AddRowFlags(command, flags.options);
  AddReadFlags(command, flags.read.read);
  AddClusterFlags(command, flags.cluster);
  AddGrowthFlags(command, flags.options);
  AddPruneFlags(command, flags.options);
  AddForestFlags(command, flags.options);
  AddNetworkFlags(command, flags.options);
}

absl::Status CheckOutputPath(const std::string& path, const TrainingFlags& flags) {
  return CheckOutputPath(path, {flags.data, flags.read.validation.value_or(DataSource()).name});
}

absl::StatusOr<std::shared_ptr<const TableSource>> ReadTable(const TrainingFlags& flags) {
  TrainingReadOptions options = flags.read;
  // A table that is only passing through to a cluster need not fit this machine's memory.
  if (!flags.cluster.coordinator.empty()) options.spill_after_bytes = int64_t{64} << 20;
  HB_ASSIGN_OR_RETURN(TrainingData data, ReadTrainingData(DataSource::Path(flags.data), options));
  for (const std::string& notice : data.notices) Notice(notice);
  return std::move(data.table);
}

}  // namespace hornbeam
