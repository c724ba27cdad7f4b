#include "client/cli/training_output.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/score_output.h"
#include "client/cli/text_table.h"
#include "client/report/figures.h"
#include "client/report/model_size.h"
#include "core/model/fingerprint.h"
#include "core/model/options.h"
#include "core/model/scores.h"
#include "core/table/table.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

constexpr size_t kColumnsShown = 8;

std::string Shape(const v1::Model& model) {
  const ModelSize size = SizeOf(model);
  const std::string leaves = Count(size.leaves, "leaf", "leaves");
  const std::string weights = Count(size.weights, "weight");
  switch (model.options().model()) {
    case v1::MODEL_KIND_TREE:
      return absl::StrCat("A tree of ", leaves);
    case v1::MODEL_KIND_MLP:
      return absl::StrCat("An MLP of ", weights, " (hidden layers ",
                          absl::StrJoin(model.options().network().hidden(), ","), ")");
    case v1::MODEL_KIND_PERCEPTRON:
      return absl::StrCat("A perceptron of ", weights);
    case v1::MODEL_KIND_HYBRID:
      return absl::StrCat("A hybrid of ", Count(size.leaves, "rule"), " and an MLP of ", weights);
    default:
      return absl::StrCat("A forest of ", Count(model.trees_size(), "tree"), " and ", leaves);
  }
}

std::string Headline(const v1::Model& model) {
  const int classes = ClassCount(model.schema());
  return absl::StrCat(
      Shape(model), " predicts ", Quoted(model.schema().target().name()),
      classes > 0 ? absl::StrCat(" (", Count(classes, "class", "classes"), ")") : "", " from ",
      Count(model.schema().features_size(), "column"), ".\nIt learnt from ",
      Count(model.summary().training_rows(), "row"), ".\n");
}

std::string PruningText(const v1::Model& model) {
  const v1::PruningReport& report = model.pruning();
  if (report.method() == v1::PRUNING_NONE) {
    return report.validation_rows() > 0 ? "It is not pruned.\n"
                                        : "It is not pruned, and no rows were held out.\n";
  }
  const char* method =
      report.method() == v1::PRUNING_REDUCED_ERROR ? "Reduced-error" : "Cost-complexity";
  std::string text = absl::StrCat(method, " pruning kept ", Count(report.kept().leaves()), " of ",
                                  Count(report.grown().leaves(), "leaf", "leaves"));
  if (const v1::PruneOptions& asked = model.options().prune(); report.kept().has_alpha()) {
    absl::StrAppend(&text, " (alpha ",
                    Rounded(asked.has_ccp_alpha() ? asked.ccp_alpha() : report.kept().alpha()),
                    ")");
  }
  if (report.grown().has_validation_score() && report.kept().has_validation_score()) {
    absl::StrAppend(&text, "; validation ", MetricName(report.metric()),
                    model.options().balance_classes() ? " with balanced classes" : "",
                    " went from ", ScoreText(report.metric(), report.grown().validation_score()),
                    " to ", ScoreText(report.metric(), report.kept().validation_score()));
  }
  return text + ".\n";
}

std::string StoppingText(const v1::Network& network) {
  const v1::TrainingHistory& history = network.history();
  const std::string epochs = Count(history.epochs_size(), "epoch");
  if (history.stop_reason() == v1::STOP_REASON_NO_ERRORS) {
    return absl::StrCat("It converged: after ", epochs, " it gets every training row right.\n");
  }
  if (network.perceptron()) {
    return absl::StrCat("It did not converge: in ", epochs,
                        " it found no line that separates the classes, and a perceptron cannot\n"
                        "learn data that is not linearly separable. It keeps its best weights, "
                        "from epoch ",
                        history.kept_epoch(), ". Try --model mlp.\n");
  }
  if (history.stop_reason() == v1::STOP_REASON_NO_IMPROVEMENT) {
    return absl::StrCat("Training stopped early, after ", epochs,
                        ", and kept the weights of epoch ", history.kept_epoch(), ".\n");
  }
  if (history.kept_epoch() == history.epochs_size()) return absl::StrCat("It ran ", epochs, ".\n");
  return absl::StrCat("It ran ", epochs, " and kept the weights of epoch ", history.kept_epoch(),
                      ".\n");
}

std::string GateText(const v1::Model& model) {
  const v1::HybridGate& gate = model.gate();
  if (gate.validation_rows() == 0) {
    return "No rows were held out to prove a rule, so the MLP decides every row.\n";
  }
  const v1::Metric metric = MetricOrDefault(v1::METRIC_UNSPECIFIED, ClassCount(model.schema()));
  const auto score = [&](bool set, double value) { return ScoreText(metric, set ? value : NAN); };
  TextTable table("lr");
  table.AddRow({"", "decides", absl::StrCat(MetricName(metric), " there"), "alone on all rows"});
  table.AddRow({"rules", Percent(gate.rule_share()),
                score(gate.has_tree_score_on_its_rows(), gate.tree_score_on_its_rows()),
                score(gate.has_tree_score(), gate.tree_score())});
  table.AddRow({"MLP", Percent(1 - gate.rule_share()),
                score(gate.has_network_score_on_its_rows(), gate.network_score_on_its_rows()),
                score(gate.has_network_score(), gate.network_score())});
  return absl::StrCat("\nEach part, on the validation rows",
                      model.options().balance_classes() ? " with balanced classes\n" : "\n",
                      table.Render("  "));
}

const char* KindName(v1::ScoreKind kind) {
  if (kind == v1::SCORE_KIND_OUT_OF_BAG) return "out-of-bag";
  return kind == v1::SCORE_KIND_VALIDATION ? "validation" : "training";
}

std::string ScoresText(const v1::Model& model) {
  const v1::TrainingSummary& summary = model.summary();
  std::string text = absl::StrCat(
      "\nScores on ",
      Count(summary.scores().rows(), absl::StrCat(KindName(summary.score_kind()), " row")));
  if (summary.coverage() < 1) {
    absl::StrAppend(&text, " (coverage ", Percent(summary.coverage()), " of the training rows)");
  }
  if (summary.score_kind() == v1::SCORE_KIND_TRAINING) {
    absl::StrAppend(&text, " (not held out: expect worse on new data)");
  } else if (summary.has_validation_table() &&
             SameRows(summary.validation_table(), summary.training_table())) {
    absl::StrAppend(&text, " (the training table itself: expect worse on new data)");
  }
  absl::StrAppend(&text, "\n",
                  ScoreTable({{"model", &summary.scores()}, {"baseline", &summary.baseline()}}));
  if (summary.has_test_scores()) {
    absl::StrAppend(
        &text, "\nScores on ", Count(summary.test_scores().rows(), "test row"),
        ", which training and validation never saw\n",
        ScoreTable({{"model", &summary.test_scores()}, {"baseline", &summary.test_baseline()}}));
  }
  const std::string always =
      ClassCount(model.schema()) > 0
          ? Quoted(model.schema().target().levels(PredictedClass(summary.baseline_prediction())))
          : absl::StrCat("the mean, ", Rounded(summary.baseline_prediction(0)));
  return absl::StrCat(text, "The baseline always predicts ", always, ".\n");
}

std::vector<int> ByImportance(const v1::TrainingSummary& summary) {
  std::vector<int> order(summary.importances_size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return summary.importances(i); });
  return order;
}

std::string ImportanceText(const v1::Model& model) {
  const v1::TrainingSummary& summary = model.summary();
  std::vector<int> order = ByImportance(summary);
  std::erase_if(order, [&](int column) { return summary.importances(column) <= 0; });
  if (order.empty()) return "\nNo column changes the prediction.\n";
  order.resize(std::min(order.size(), kColumnsShown));
  TextTable table("lrl");
  for (const int column : order) {
    const double share = summary.importances(column);
    table.AddRow({model.schema().features(column).name(), Percent(share),
                  std::string(std::lround(24 * share / summary.importances(order[0])), '#')});
  }
  return absl::StrCat("\nMost important columns\n", table.Render("  "));
}

Json OrNull(bool set, double value) { return set ? Json(value) : Json(); }

void AddDecisions(const v1::Model& model, Json& json) {
  if (model.has_pruning()) {
    const v1::Pruning method = model.pruning().method();
    json["pruning"] = {{"method", method == v1::PRUNING_NONE            ? "none"
                                  : method == v1::PRUNING_REDUCED_ERROR ? "reduced-error"
                                                                        : "cost-complexity"},
                       {"grown_leaves", model.pruning().grown().leaves()},
                       {"kept_leaves", model.pruning().kept().leaves()}};
  }
  if (model.has_network()) {
    const v1::TrainingHistory& history = model.network().history();
    json["epochs"] = history.epochs_size();
    json["kept_epoch"] = history.kept_epoch();
    if (model.network().perceptron()) {
      json["converged"] = history.stop_reason() == v1::STOP_REASON_NO_ERRORS;
    }
  }
  if (model.has_gate()) {
    const v1::HybridGate& gate = model.gate();
    json["hybrid"] = {{"rule_share", gate.rule_share()},
                      {"tree_score", OrNull(gate.has_tree_score(), gate.tree_score())},
                      {"mlp_score", OrNull(gate.has_network_score(), gate.network_score())}};
  }
}

}  // namespace

std::string TrainingText(const v1::Model& model) {
  std::string text = Headline(model);
  if (model.has_pruning()) text += PruningText(model);
  if (model.has_network()) text += StoppingText(model.network());
  if (model.has_gate()) text += GateText(model);
  return model.has_summary() ? text + ScoresText(model) + ImportanceText(model) : text;
}

Json TrainingJson(const v1::Model& model) {
  const v1::TrainingSummary& summary = model.summary();
  const bool classification = ClassCount(model.schema()) > 0;
  const ModelSize size = SizeOf(model);
  Json json = {{"model", ModelName(model.options().model())},
               {"task", classification ? "classification" : "regression"},
               {"target", model.schema().target().name()},
               {"training_rows", summary.training_rows()},
               {"trees", model.trees_size()},
               {"leaves", size.leaves},
               {"weights", size.weights}};
  if (classification) json["classes"] = model.schema().target().levels();
  AddDecisions(model, json);
  json["score_kind"] = KindName(summary.score_kind());
  json["coverage"] = summary.coverage();
  json["scores"] = ScoresJson(summary.scores(), classification);
  json["baseline"] = ScoresJson(summary.baseline(), classification);
  if (summary.has_test_scores()) {
    json["test_scores"] = ScoresJson(summary.test_scores(), classification);
    json["test_baseline"] = ScoresJson(summary.test_baseline(), classification);
  }
  Json& importances = json["importances"] = Json::array();
  for (const int column : ByImportance(summary)) {
    importances.push_back({{"column", model.schema().features(column).name()},
                           {"importance", summary.importances(column)}});
  }
  return json;
}

}  // namespace hornbeam
