// Shares a model's predictions out among the columns, whatever its kind.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/model/decision_rule.h"
#include "core/model/predictor.h"
#include "core/net/attribution.h"
#include "core/tree/path_credit.h"
#include "core/tree/tree_index.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Why a model gave one row its prediction:
//   baseline + the sum of contributions + calibration = explained, up to rounding.
struct Explanation {
  // A single tree goes by its path, a forest by TreeSHAP and a network by integrated gradients.
  enum class Method { kPath, kTreeShap, kGradients };

  // The predicted class, and the one that is explained. Both are 0 for regression.
  int predicted = 0;
  int label = 0;
  // What Predictor gives: the probability of `label`, or the value. For a perceptron, the sum that
  // speaks for `label`.
  double explained = 0;
  double baseline = 0;
  // One for each feature.
  std::vector<double> contributions;
  // How far a forest's calibration moved its trees' vote.
  double calibration = 0;
  Method method = Method::kPath;
  // In a single tree or a hybrid's.
  uint32_t leaf = 0;

  bool by_network() const { return method == Method::kGradients; }
};

// Thread-safe. Keeps a reference to the model, which must have passed ValidateModel.
class Explainer {
 public:
  // `rule` picks each row's class. That class is explained, unless `label` names one for all rows.
  Explainer(const v1::Model& model, const DecisionRule& rule, std::optional<int> label);

  // Uses the thread pool, and now and then tells `progress` what share of the work is done.
  std::vector<Explanation> Explain(std::span<const Column> features,
                                   absl::FunctionRef<void(double)> progress) const;

  const v1::Model& model() const { return model_; }
  std::optional<int> label() const { return label_; }
  const Predictor& predictor() const { return predictor_; }
  // Set for a tree or a hybrid.
  const std::optional<TreeIndex>& tree() const { return tree_; }
  const std::optional<NetworkExplainer>& network() const { return network_; }

 private:
  std::vector<Explanation> Predict(std::span<const Column> features) const;
  void ExplainForest(std::span<const Column> features, std::span<Explanation> rows,
                     absl::FunctionRef<void(double)> progress) const;
  void ExplainRow(std::span<const Column> features, size_t at, Explanation& row) const;

  const v1::Model& model_;
  const DecisionRule rule_;
  const std::optional<int> label_;
  const Predictor predictor_;
  std::optional<TreeIndex> tree_;
  std::optional<PathCredit> credit_;
  std::optional<NetworkExplainer> network_;
};

// Up to `count` features, the weightiest first: for a class, those that speak for it; for a value,
// those that move it either way.
std::vector<int> MainReasons(const Explanation& explanation, bool classifies, size_t count);

}  // namespace hornbeam
