// `hornbeam evaluate`: streams labelled rows through a model and reports how well it does.
#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/decision.h"
#include "client/cli/evaluation_output.h"
#include "client/cli/progress.h"
#include "client/cli/read_flags.h"
#include "client/cli/training_flags.h"
#include "client/report/figures.h"
#include "core/model/fingerprint.h"
#include "core/model/model_file.h"
#include "core/model/options.h"
#include "core/model/typical_sizes.h"
#include "core/table/batch_reader.h"
#include "core/table/settled_column.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

struct EvaluateFlags {
  std::string model;
  std::string data;
  std::string weight;
  ReadOptions read;
  DecisionFlags decision;
  bool importance = false;
  v1::Metric metric = v1::METRIC_UNSPECIFIED;
  std::optional<uint64_t> seed;
  bool json = false;
};

// The weights' place among a batch's features: the model's own column, or one more after those.
absl::StatusOr<size_t> RequestWeights(const std::string& name, const v1::Schema& schema,
                                      BatchOptions& batches) {
  const auto own = std::ranges::find(schema.features(), name, &v1::ColumnSpec::name);
  if (name == schema.target().name()) return BadInput("--weight cannot be the target");
  if (own == schema.features().end()) {
    batches.optional_feature.emplace().set_name(name);
    batches.optional_feature->set_type(v1::COLUMN_TYPE_NUMBER);
  } else if (own->type() != v1::COLUMN_TYPE_NUMBER && own->type() != v1::COLUMN_TYPE_INTEGER) {
    return BadInput("--weight: the model does not read ", Quoted(name), " as numbers");
  }
  return own - schema.features().begin();
}

struct Truth {
  std::vector<double> targets;
  // Empty without --weight.
  std::vector<double> weights;
};

class Evaluator {
 public:
  Evaluator(const EvaluateFlags& flags, const v1::Model& model, const DecisionRule& rule,
            std::optional<size_t> weight_feature)
      : flags_(flags),
        schema_(model.schema()),
        summary_(model.summary()),
        rule_(rule),
        weight_feature_(weight_feature),
        predictor_(model),
        evaluation_(predictor_.classes(), rule),
        baseline_(predictor_.classes(), /*with_auc=*/true) {
    if (flags.importance) importance_.emplace(schema_, flags.seed.value_or(0));
  }

  absl::Status Add(Batch batch) {
    std::vector<Column> marked;
    for (const int feature : FingerprintFeatures(schema_.features_size())) {
      marked.push_back(batch.features[feature]);
    }
    AddToFingerprint(marked, batch.target, fingerprint_);
    if (!first_unseen_ && !batch.unseen_labels.empty()) first_unseen_ = batch.unseen_labels.front();

    HB_ASSIGN_OR_RETURN(const Truth truth, KeepLabelled(batch));
    const auto& [targets, weights] = truth;
    const int classes = predictor_.classes();
    evaluation_.Add({classes, predictor_.Predict(batch.features), targets, weights});
    if (!summary_.baseline_prediction().empty()) {
      baseline_.AddConstant({classes, summary_.baseline_prediction(), targets, weights});
    }
    if (importance_) importance_->Add(batch.features, targets, weights);
    return absl::OkStatus();
  }

  absl::Status Report() {
    Findings findings{schema_,
                      rule_,
                      evaluation_,
                      evaluation_.scores(),
                      baseline_.Result(),
                      flags_.weight,
                      skipped_rows_,
                      unseen_rows_,
                      SameRows(fingerprint_, summary_.training_table())};
    HB_RETURN_IF_ERROR(CheckLabels(findings.scores.rows()));
    HB_RETURN_IF_ERROR(CheckTotalWeight());
    if (findings.training_table) {
      Notice(
          "this is the table that the model was trained on, so these scores flatter it; "
          "evaluate on rows that it has not seen");
    } else if (SameRows(fingerprint_, summary_.validation_table())) {
      Notice("this is the model's validation table, which pruning or early stopping may have seen");
    }
    if (rule_.positive) findings.positive = evaluation_.positive().Report();
    if (importance_) findings.importances = MeasureImportances();
    return flags_.json ? PrintJson(EvaluationJson(findings)) : Print(EvaluationText(findings));
  }

 private:
  Importances MeasureImportances() const {
    ProgressDisplay display;
    const int columns = schema_.features_size();
    const auto show = [&](size_t done) {
      display.Show(1.0 * done / columns,
                   absl::StrCat(Count(done), "/", Count(columns), " columns"));
    };
    const v1::Metric metric = MetricOrDefault(flags_.metric, predictor_.classes());
    return {metric, importance_->rows(), importance_->Measure(predictor_, metric, show)};
  }

  // Takes the rows with no usable target out of the features, and any weights' column too.
  absl::StatusOr<Truth> KeepLabelled(Batch& batch) {
    const double classes = predictor_.classes();
    std::vector<uint32_t> kept;
    Truth truth;
    for (size_t row = 0; row < batch.rows; ++row) {
      const double target = batch.target.number(row);
      if (!std::isfinite(target)) continue;
      kept.push_back(row);
      truth.targets.push_back(classes > 0 ? std::min(target, classes) : target);
      if (classes > 0 && target >= classes) ++unseen_rows_;
    }
    skipped_rows_ += batch.rows - kept.size();
    if (kept.size() < batch.rows) {
      for (Column& feature : batch.features) feature = feature.Gather(kept);
    }
    if (!weight_feature_) return truth;
    if (*weight_feature_ >= batch.features.size()) {
      return BadInput("--weight: there is no column ", Quoted(flags_.weight));
    }
    const Column& weights = batch.features[*weight_feature_];
    HB_RETURN_IF_ERROR(CheckWeights(weights, flags_.weight,
                                    [&](size_t row) { return batch.first_row + kept[row] + 1; }));
    for (size_t row = 0; row < kept.size(); ++row) {
      total_weight_ += truth.weights.emplace_back(weights.number(row));
    }
    batch.features.resize(schema_.features_size());
    return truth;
  }

  // Areas under curves multiply two sums of weights.
  absl::Status CheckTotalWeight() const {
    if (!weight_feature_ || (total_weight_ >= 1e-100 && total_weight_ <= 1e100)) {
      return absl::OkStatus();
    }
    return BadInput(flags_.data, ": the weights in ", Quoted(flags_.weight), " add up to ",
                    total_weight_, ", and must add up to between 1e-100 and 1e100");
  }

  absl::Status CheckLabels(int64_t rows) const {
    const std::string target = Quoted(schema_.target().name());
    if (rows == 0) return BadInput(flags_.data, ": no row has a value of ", target, " to score");
    if (skipped_rows_ > 0) {
      Notice(absl::StrCat("left out ", Count(skipped_rows_, "row"), " with no value of ", target));
    }
    if (!first_unseen_) return absl::OkStatus();
    Notice(absl::StrCat(target, " has a label that the model never saw, such as ",
                        Quoted(*first_unseen_), ", in ", Count(unseen_rows_), " of ",
                        Count(rows, "row"), "; those count as mistakes"));
    return absl::OkStatus();
  }

  const EvaluateFlags& flags_;
  const v1::Schema schema_;
  const v1::TrainingSummary summary_;
  const DecisionRule rule_;
  const std::optional<size_t> weight_feature_;
  const Predictor predictor_;
  Evaluation evaluation_;
  Scorer baseline_;
  std::optional<PermutationImportance> importance_;
  v1::TableFingerprint fingerprint_;
  int64_t skipped_rows_ = 0;
  int64_t unseen_rows_ = 0;
  double total_weight_ = 0;
  std::optional<std::string> first_unseen_;
};

absl::Status RunEvaluate(const EvaluateFlags& flags) {
  if (!flags.importance && (flags.metric != v1::METRIC_UNSPECIFIED || flags.seed)) {
    return BadInput(flags.seed ? "--seed" : "--metric", " applies only with --importance");
  }
  HB_ASSIGN_OR_RETURN(v1::Model model, LoadModel(flags.model));
  HB_RETURN_IF_ERROR(CheckMetric(flags.metric, model.schema()));
  HB_ASSIGN_OR_RETURN(const DecisionRule rule, ResolveDecision(flags.decision, model));
  BatchOptions batches{
      .read = flags.read, .with_target = true, .typical_sizes = TypicalSizes(model)};
  std::optional<size_t> weight_feature;
  if (!flags.weight.empty()) {
    HB_ASSIGN_OR_RETURN(weight_feature, RequestWeights(flags.weight, model.schema(), batches));
  }
  HB_ASSIGN_OR_RETURN(const auto reader,
                      BatchReader::Open(DataSource::Path(flags.data), model.schema(), batches));
  Evaluator evaluator(flags, std::exchange(model, {}), rule, weight_feature);
  while (true) {
    HB_ASSIGN_OR_RETURN(std::optional<Batch> batch, reader->Next());
    if (!batch) break;
    HB_RETURN_IF_ERROR(WithContext(evaluator.Add(*std::move(batch)), flags.data));
  }
  for (const std::string& notice : reader->notices()) Notice(notice);
  return evaluator.Report();
}

}  // namespace

void AddEvaluateCommand(CommandLine& line) {
  const auto flags = std::make_shared<EvaluateFlags>();
  CLI::App& command = line.Add("evaluate", "Score a model on rows whose answers are known",
                               [flags] { return RunEvaluate(*flags); });
  AddInput(command, "MODEL", "A saved model", flags->model);
  AddInput(command, "DATA", "A table with the model's columns and its target", flags->data);
  command.add_option("--weight", flags->weight, "The column of row weights")->type_name("COLUMN");
  AddDecisionFlags(command, flags->decision);
  command.add_flag("--importance", flags->importance,
                   "Measure how much worse the score gets when each column is shuffled");
  AddChoice(command, "--metric", "That score (accuracy or rmse)", MetricChoices(),
            [flags](int metric) { flags->metric = static_cast<v1::Metric>(metric); });
  AddSeed(command, [flags](uint64_t seed) { flags->seed = seed; });
  AddThreadsFlag(command);
  AddJsonFlag(command, flags->json);
  AddReadFlags(command, flags->read);
}

}  // namespace hornbeam
