#include "client/report/model_page.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/report/figures.h"
#include "client/report/layer_names.h"
#include "client/report/model_size.h"
#include "core/model/scores.h"
#include "core/table/table.h"
#include "core/tree/conditions.h"
#include "nlohmann/json.hpp"

namespace hornbeam {
namespace {

// These keep a page to a size that can be mailed and opened at once.
constexpr size_t kMostNodes = 50'000;
constexpr size_t kMostBars = 14;
constexpr int kMostMatrixSide = 128;
constexpr int kMostLayers = 8;
constexpr size_t kMostShares = 10;

std::string Capitalized(std::string_view words) {
  std::string text(words);
  text[0] = absl::ascii_toupper(text[0]);
  return text;
}

std::string_view KindText(v1::ModelKind kind) {
  switch (kind) {
    case v1::MODEL_KIND_TREE:
      return "Decision tree";
    case v1::MODEL_KIND_MLP:
      return "Neural network";
    case v1::MODEL_KIND_PERCEPTRON:
      return "Perceptron";
    case v1::MODEL_KIND_HYBRID:
      return "Rules and a neural network";
    default:
      return "Random forest";
  }
}

std::string Subtitle(const v1::Model& model) {
  const int classes = ClassCount(model.schema());
  return absl::StrCat(
      "Predicts ",
      classes > 0 ? absl::StrCat("one of ", Count(classes, "class", "classes")) : "a number",
      " from ", Count(model.schema().features_size(), "column"), ". Learnt from ",
      Count(model.summary().training_rows(), "row"), ".");
}

void AddScoreFacts(const v1::Model& model, std::vector<Fact>& facts) {
  const v1::TrainingSummary& summary = model.summary();
  const int classes = ClassCount(model.schema());
  const v1::Metric metric = MetricOrDefault(model.options().metric(), classes);
  const auto add = [&](std::string_view label, const v1::Scores& scores, std::string note) {
    const std::optional<double> score = MetricValue(metric, scores);
    if (!score) return;
    facts.push_back(
        {absl::StrCat(label, " ", MetricName(metric)), ScoreText(metric, *score), std::move(note)});
  };
  const std::string rows = Count(summary.scores().rows(), "row");
  if (summary.score_kind() == v1::SCORE_KIND_OUT_OF_BAG) {
    add("Out-of-bag", summary.scores(), rows + ", by trees that never saw them");
  } else if (summary.score_kind() == v1::SCORE_KIND_VALIDATION) {
    add("Validation", summary.scores(), rows + " held out of training");
  } else {
    add("Training", summary.scores(), "no row was held out: expect worse");
  }
  add("Test", summary.test_scores(), Count(summary.test_scores().rows(), "untouched row"));
  add("Baseline", summary.baseline(),
      classes > 0 ? "always the commonest class" : "always the mean");
}

std::vector<Fact> Facts(const v1::Model& model, const TreeView* view) {
  std::vector<Fact> facts;
  AddScoreFacts(model, facts);
  const ModelSize size = SizeOf(model);
  if (model.has_gate()) {
    facts.push_back({"Decided by rule", Percent(model.gate().rule_share()),
                     absl::StrCat("of validation rows, by ", Count(size.leaves, "rule"))});
  } else if (model.options().model() == v1::MODEL_KIND_FOREST) {
    facts.push_back(
        {"Trees", Count(model.trees_size()), Count(size.leaves, "leaf", "leaves") + " in all"});
  } else if (view != nullptr) {
    const int64_t grown = model.pruning().grown().leaves();
    facts.push_back({"Leaves", Count(size.leaves),
                     grown > size.leaves ? "pruned from " + Count(grown) : "as grown"});
    facts.push_back({"Depth", Count(view->tree.height()), "the most tests on a path"});
  }
  if (model.has_network()) {
    facts.push_back(
        {"Weights", Count(size.weights), Count(model.network().layers_size(), "layer")});
  }
  return facts;
}

std::optional<BarChart> ImportanceChart(const v1::Model& model) {
  const v1::TrainingSummary& summary = model.summary();
  BarChart chart = {.title = "Which columns matter",
                    .note = summary.importance_kind() == v1::IMPORTANCE_KIND_IMPURITY
                                ? "Each column's share of the fall in impurity"
                                : "How far predictions move when the column is shuffled"};
  const std::vector<int> order = Heaviest(summary.importances(), summary.importances_size());
  if (order.empty()) return std::nullopt;
  double rest = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    const double share = summary.importances(order[i]);
    if (i + 1 < kMostBars || order.size() == kMostBars) {
      chart.bars.push_back({model.schema().features(order[i]).name(), share, Percent(share)});
    } else {
      rest += share;
    }
  }
  if (rest > 0) {
    absl::StrAppend(&chart.note, ". ", Count(order.size() - chart.bars.size()), " others share ",
                    Percent(rest));
  }
  return chart;
}

// The greatest depth down to which the view has at most kMostNodes.
uint32_t DepthThatFits(const TreeView& view) {
  std::vector<size_t> nodes(view.tree.height() + 1);
  for (uint32_t node = 0; node < view.tree.size(); ++node) ++nodes[view.tree.depth(node)];
  std::partial_sum(nodes.begin(), nodes.end(), nodes.begin());
  const uint32_t fits = std::ranges::upper_bound(nodes, kMostNodes) - nodes.begin() - 1;
  return std::min(view.most_depth, std::max(fits, 1U));
}

nlohmann::json NodeJson(const TreeView& view, uint32_t node) {
  const TreeIndex& tree = view.tree;
  const v1::Schema& schema = tree.schema();
  nlohmann::json json = {
      {"test", node > 0 ? ConditionText(schema, BranchCondition(tree, node), 5 * kLevelsShown)
                        : "All rows"},
      {"rows", tree.rows(node)},
      {"outcome", view.DefersToNetwork(node) ? "MLP decides" : OutcomeText(tree, node)}};
  if (node > 0) json["column"] = tree.spec(tree.parent(node)).name();
  if (view.DefersToNetwork(node)) json["muted"] = true;
  std::string remark = CountsText(tree, node) + ".";
  if (const v1::GateLeaf* leaf = view.GateAt(node)) {
    absl::StrAppend(&remark, " ", Capitalized(EvidenceText(schema, *leaf)), ".");
  } else if (view.IsTip(node) && !tree.is_leaf(node)) {
    absl::StrAppend(&remark, " ", Count(tree.leaves_below(node)), " leaves below are not shown.");
  }
  json["remark"] = remark;
  if (ClassCount(schema) == 0) {
    json["mean"] = tree.mean(node);
    return json;
  }
  const std::vector<double> vote = tree.Vote(node);
  for (const int label : Heaviest(vote, kMostShares)) {
    json["shares"].push_back({label, std::round(1000 * vote[label]) / 1000});
  }
  return json;
}

nlohmann::json TreeJson(const v1::Model& model, TreeView view, int tree_number) {
  view.most_depth = DepthThatFits(view);
  const TreeIndex& tree = view.tree;
  nlohmann::json nodes = nlohmann::json::array();
  std::vector<uint32_t> position(tree.size());
  for (uint32_t node = 0; node < tree.size(); node = view.After(node)) {
    position[node] = nodes.size();
    nodes.push_back(NodeJson(view, node));
    nodes.back()["parent"] = position[tree.parent(node)];
  }
  std::string note = absl::StrCat(Count(tree.leaf_count(), "leaf", "leaves"),
                                  ". Wider branches carry more training rows.");
  if (view.most_depth < tree.height()) {
    absl::StrAppend(&note, " This page stops at depth ", Count(view.most_depth), " of ",
                    Count(tree.height()), ".");
  }
  return {{"title", model.options().model() == v1::MODEL_KIND_FOREST
                        ? absl::StrCat("Tree ", tree_number, " of ", model.trees_size())
                        : "The tree"},
          {"note", note},
          {"classes", model.schema().target().levels()},
          {"nodes", std::move(nodes)}};
}

PageTable RuleTable(const TreeView& view) {
  const TreeIndex& tree = view.tree;
  const v1::Metric metric = MetricOrDefault(v1::METRIC_UNSPECIFIED, ClassCount(tree.schema()));
  PageTable table = {.title = "The rules that decide in place of the MLP",
                     .header = {"If", "Then", "Validation rows",
                                absl::StrCat("Rule's ", MetricName(metric)), "MLP's"}};
  ForEachRule(tree, tree.height(), [&](uint32_t node, std::span<const Condition> conditions) {
    const v1::GateLeaf& leaf = *view.GateAt(node);
    if (!leaf.decides()) return;
    table.rows.push_back({RuleText(tree.schema(), conditions, kLevelsShown),
                          OutcomeText(tree, node), Count(leaf.validation_rows()),
                          ScoreText(metric, leaf.tree_score()),
                          ScoreText(metric, leaf.network_score())});
  });
  return table;
}

void AddLayers(const v1::Model& model, Page& page) {
  page.AddSection("Weights");
  const v1::Network& network = model.network();
  for (int at = 0; at < std::min(network.layers_size(), kMostLayers); ++at) {
    const v1::Layer& layer = network.layers(at);
    const LayerNames names = NamesOfLayer(model.schema(), network, at);
    const int rows = std::min<int>(names.inputs.size(), kMostMatrixSide);
    const int columns = std::min<int>(names.outputs.size(), kMostMatrixSide);
    MatrixChart chart = {
        .title = names.title,
        .note = "Blue is positive and orange negative",
        .columns = {"to", false, {names.outputs.begin(), names.outputs.begin() + columns}},
        .rows = {"from", false, {names.inputs.begin(), names.inputs.begin() + rows}}};
    if (rows * columns < layer.weights_size()) {
      absl::StrAppend(&chart.note, ". Only the first ", rows, " by ", columns, " are shown");
    }
    chart.rows.names.emplace_back("bias");
    for (int row = 0; row <= rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const float weight =
            row < rows ? layer.weights(row * layer.bias_size() + column) : layer.bias(column);
        chart.values.push_back(std::round(weight * 1e5) / 1e5);
      }
    }
    page.Add(chart);
  }
  if (network.layers_size() > kMostLayers) {
    page.AddText(Count(network.layers_size() - kMostLayers, "more layer") + " not shown.");
  }
}

}  // namespace

std::optional<XyChart> OverfittingChart(const v1::PruningReport& report) {
  if (report.curve_size() < 2) return std::nullopt;
  const double scale = report.metric() == v1::METRIC_ACCURACY ? 100 : 1;
  XyChart chart = {
      .title = "Overfitting curve",
      .note = report.validation_rows() > 0
                  ? "The score at each size along the cost-complexity path"
                  : "No rows were held out, so only the training score is known",
      .x = {.label = "nodes", .logarithmic = report.grown().nodes() > 100},
      .y = {.label = absl::StrCat(MetricName(report.metric()), scale == 100 ? ", %" : "")},
      .series = {{.name = "training"}, {.name = "validation"}}};
  const auto training = [&](const v1::TreeSize& size) {
    return size.has_training_score() ? scale * size.training_score() : NAN;
  };
  const auto validation = [&](const v1::TreeSize& size) {
    return size.has_validation_score() ? scale * size.validation_score() : NAN;
  };
  for (const v1::TreeSize& size : report.curve()) {
    for (Series& series : chart.series) series.x.push_back(size.nodes());
    chart.series[0].y.push_back(training(size));
    chart.series[1].y.push_back(validation(size));
  }
  const v1::TreeSize& kept = report.kept();
  if (!kept.has_validation_score()) chart.series.pop_back();
  chart.mark = {1.0 * kept.nodes(), kept.has_validation_score() ? validation(kept) : training(kept),
                "kept: " + Count(kept.nodes(), "node")};
  return chart;
}

XyChart LearningChart(const v1::Network& network) {
  const v1::TrainingHistory& history = network.history();
  const bool perceptron = network.perceptron();
  XyChart chart = {.title = "Learning curve",
                   .note = perceptron ? "Accuracy on the training rows after each epoch"
                                      : "The mean loss of a row in each epoch",
                   .x = {.label = "epoch"},
                   .y = {.label = perceptron ? "accuracy, %" : "loss"},
                   .series = {{.name = "training"}}};
  if (!history.epochs().empty() && history.epochs(0).has_validation_loss()) {
    chart.series.push_back({.name = "validation"});
  }
  for (int at = 1; at <= history.epochs_size(); ++at) {
    const v1::Epoch& epoch = history.epochs(at - 1);
    for (Series& series : chart.series) series.x.push_back(at);
    chart.series[0].y.push_back(perceptron ? 100 * epoch.training_accuracy()
                                           : epoch.training_loss());
    if (chart.series.size() > 1) chart.series[1].y.push_back(epoch.validation_loss());
    if (at == history.kept_epoch()) {
      chart.mark = {1.0 * at, chart.series.back().y.back(), "kept: epoch " + Count(at)};
    }
  }
  return chart;
}

std::string ModelPage(const v1::Model& model, const TreeView* view, int tree_number) {
  Page page(
      absl::StrCat(KindText(model.options().model()), " for ", model.schema().target().name()),
      Subtitle(model));
  page.Add(Facts(model, view));
  if (model.network().perceptron() &&
      model.network().history().stop_reason() != v1::STOP_REASON_NO_ERRORS) {
    page.AddCallout("It found no line that separates the classes, and keeps its best weights.");
  }
  if (const auto chart = OverfittingChart(model.pruning())) page.Add(*chart);
  if (model.has_network()) page.Add(LearningChart(model.network()));
  if (const auto chart = ImportanceChart(model)) page.Add(*chart);
  if (view != nullptr) page.AddTree(TreeJson(model, *view, tree_number));
  if (view != nullptr && view->gate != nullptr && SizeOf(model).leaves > 0) {
    page.Add(RuleTable(*view));
  }
  if (model.has_network()) AddLayers(model, page);
  return page.Html();
}

}  // namespace hornbeam
