#include "core/model/predictor.h"

#include <optional>

#include "core/model/calibration.h"
#include "core/model/hybrid_gate.h"
#include "core/net/network_predictor.h"
#include "core/table/table.h"
#include "core/tree/forest_predictor.h"
#include "core/tree/tree_index.h"

namespace hornbeam {
namespace {

// A hybrid's tree is shallow, so a copy costs little.
struct Rules {
  explicit Rules(const v1::Model& model)
      : schema(model.schema()), tree(model.trees(0)), gate(model.gate()), index(schema, tree) {}

  const v1::Schema schema;
  const v1::Tree tree;
  const v1::HybridGate gate;
  const TreeIndex index;
};

}  // namespace

struct Predictor::Parts {
  std::optional<ForestPredictor> forest;
  std::optional<v1::Calibration> calibration;
  std::optional<NetworkPredictor> network;
  std::optional<Rules> rules;
};

Predictor::Predictor(const v1::Model& model) : classes_(ClassCount(model.schema())) {
  auto parts = std::make_unique<Parts>();
  if (model.has_network()) {
    parts->network.emplace(model.schema(), model.network());
    if (!model.trees().empty()) parts->rules.emplace(model);
  } else {
    parts->forest.emplace(model.schema(), std::span(model.trees().data(), model.trees().size()));
    if (model.has_calibration()) parts->calibration = model.calibration();
  }
  parts_ = std::move(parts);
}

Predictor::~Predictor() = default;

std::vector<double> Predictor::PredictUncalibrated(std::span<const Column> features) const {
  std::vector<double> predictions(features.front().size() * width());
  if (predictions.empty()) return predictions;
  if (parts_->forest) parts_->forest->Predict(features, predictions);
  if (parts_->network) parts_->network->Predict(features, predictions);
  if (parts_->rules) ApplyGate(parts_->rules->index, parts_->rules->gate, features, predictions);
  return predictions;
}

std::vector<double> Predictor::PredictLeaders(std::span<const Column> features) const {
  if (!parts_->forest) return PredictUncalibrated(features);
  std::vector<double> predictions(features.front().size() * width());
  parts_->forest->PredictLeaders(features, predictions);
  return predictions;
}

std::vector<double> Predictor::Score(std::span<const Column> features) const {
  std::vector<double> scores(features.front().size() * width());
  if (parts_->network) parts_->network->Score(features, scores);
  return scores;
}

std::vector<double> Predictor::Predict(std::span<const Column> features) const {
  std::vector<double> predictions = PredictUncalibrated(features);
  if (parts_->calibration) Calibrate(*parts_->calibration, classes_, predictions);
  return predictions;
}

}  // namespace hornbeam
