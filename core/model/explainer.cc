#include "core/model/explainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/model/calibration.h"
#include "core/tree/tree_shap.h"
#include "core/util/parallel.h"

namespace hornbeam {

Explainer::Explainer(const v1::Model& model, const DecisionRule& rule, std::optional<int> label)
    : model_(model), rule_(rule), label_(label), predictor_(model) {
  const v1::ModelKind kind = model.options().model();
  if (kind == v1::MODEL_KIND_TREE || kind == v1::MODEL_KIND_HYBRID) {
    credit_.emplace(tree_.emplace(model.schema(), model.trees(0)));
  }
  if (model.has_network()) network_.emplace(model.schema(), model.network());
}

std::vector<Explanation> Explainer::Explain(std::span<const Column> features,
                                            absl::FunctionRef<void(double)> progress) const {
  std::vector<Explanation> rows = Predict(features);
  if (!tree_ && !network_) {
    ExplainForest(features, rows, progress);
    return rows;
  }
  const size_t step = 256 * ThreadCount();
  for (size_t first = 0; first < rows.size(); first += step) {
    const size_t count = std::min(step, rows.size() - first);
    ParallelFor(count, [&](size_t i) { ExplainRow(features, first + i, rows[first + i]); });
    progress(1.0 * (first + count) / rows.size());
  }
  return rows;
}

std::vector<Explanation> Explainer::Predict(std::span<const Column> features) const {
  const size_t width = predictor_.width();
  const std::vector<double> votes = predictor_.PredictUncalibrated(features);
  std::vector<double> predictions = votes;
  if (model_.has_calibration()) Calibrate(model_.calibration(), width, predictions);
  const std::vector<int> predicted = rule_.Decide(width, predictions);
  std::vector<Explanation> rows(predicted.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    Explanation& row = rows[i];
    row.predicted = predicted[i];
    row.label = label_.value_or(row.predicted);
    row.explained = predictions[i * width + row.label];
    row.calibration = row.explained - votes[i * width + row.label];
  }
  return rows;
}

void Explainer::ExplainForest(std::span<const Column> features, std::span<Explanation> rows,
                              absl::FunctionRef<void(double)> progress) const {
  std::vector<int> labels;
  labels.reserve(rows.size());
  for (const Explanation& row : rows) labels.push_back(row.label);
  double done = 0;
  const ShapValues values =
      TreeShap(model_.schema(), std::span(model_.trees().data(), model_.trees_size()), features,
               labels, [&] { progress(++done / model_.trees_size()); });
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto first = values.contributions.begin() + i * features.size();
    rows[i].method = Explanation::Method::kTreeShap;
    rows[i].baseline = values.baseline[rows[i].label];
    rows[i].contributions.assign(first, first + features.size());
  }
}

void Explainer::ExplainRow(std::span<const Column> features, size_t at, Explanation& row) const {
  if (tree_) row.leaf = tree_->LeafOf(features, at);
  if (tree_ && (!network_ || model_.gate().leaves(tree_->leaves_before(row.leaf)).decides())) {
    row.baseline = credit_->Vote(0, row.label);
    row.contributions = credit_->Contributions(row.leaf, row.label);
    return;
  }
  Attribution attribution = network_->Attribute(features, at, row.label);
  if (model_.network().perceptron()) row.explained = attribution.prediction;
  row.method = Explanation::Method::kGradients;
  row.baseline = attribution.baseline;
  row.contributions = std::move(attribution.contributions);
}

std::vector<int> MainReasons(const Explanation& explanation, bool classifies, size_t count) {
  double largest = 0;
  for (const double part : explanation.contributions) largest = std::max(largest, std::abs(part));
  std::vector<std::pair<double, int>> ranked;
  for (size_t column = 0; column < explanation.contributions.size(); ++column) {
    const double part = explanation.contributions[column];
    const double strength = classifies ? part : std::abs(part);
    // Rounding error is no reason.
    if (strength > largest * 1e-12) ranked.emplace_back(-strength, column);
  }
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + count);
  std::vector<int> columns(count);
  for (size_t i = 0; i < count; ++i) columns[i] = ranked[i].second;
  return columns;
}

}  // namespace hornbeam
