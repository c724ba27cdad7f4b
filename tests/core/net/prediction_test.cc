#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "core/net/attribution.h"
#include "core/net/network_predictor.h"
#include "tests/core/net/fitting.h"
#include "tests/core/net/random_table.h"

namespace hornbeam {
namespace {

using Vector = std::vector<double>;

// A row's inputs as network.proto describes them, or the mean training row's.
Vector SlowInputs(const v1::Network& network, std::span<const Column> features,
                  std::optional<size_t> row) {
  Vector numbers, flags, indicators;
  for (size_t i = 0; i < features.size(); ++i) {
    const double value = row ? features[i].number(*row) : NAN;
    if (network.features(i).has_number()) {
      const v1::NumberEncoding& number = network.features(i).number();
      numbers.push_back(std::isnan(value) ? number.mean()
                                          : (value - number.center()) * number.scale());
      if (number.missing_share() > 0) {
        flags.push_back(row ? std::isnan(value) : number.missing_share());
      }
      continue;
    }
    const v1::CategoryEncoding& category = network.features(i).category();
    const uint32_t on = std::isnan(value) ? category.missing_indicator()
                                          : category.level_indicator(static_cast<int>(value));
    for (int k = 0; k < category.share_size(); ++k) {
      indicators.push_back(row ? k == on : category.share(k));
    }
  }
  numbers.insert(numbers.end(), flags.begin(), flags.end());
  numbers.insert(numbers.end(), indicators.begin(), indicators.end());
  return numbers;
}

double SlowActivation(v1::Activation activation, double sum) {
  if (activation == v1::ACTIVATION_RELU) return std::max(sum, 0.0);
  return activation == v1::ACTIVATION_TANH ? std::tanh(sum) : 1 / (1 + std::exp(-sum));
}

Vector SlowPrediction(const v1::Network& network, int classes, Vector values) {
  for (const v1::Layer& layer : network.layers()) {
    Vector sums(layer.bias().begin(), layer.bias().end());
    for (int i = 0; i < layer.weights_size(); ++i) {
      sums[i % sums.size()] += values[i / sums.size()] * layer.weights(i);
    }
    values = sums;
    if (&layer == &*network.layers().rbegin()) break;
    for (double& value : values) value = SlowActivation(network.activation(), value);
  }
  if (classes == 0) return {network.target_center() + network.target_scale() * values[0]};
  if (classes == 2) values.insert(values.begin(), 0);
  double total = 0;
  for (double& value : values) total += value = std::exp(value);
  for (double& value : values) value /= total;
  return values;
}

// The midpoint rule over central differences.
Vector SlowIntegratedGradients(const Table& table, const v1::Network& network, size_t row) {
  const Vector from = SlowInputs(network, FeaturesOf(table), std::nullopt);
  const Vector to = SlowInputs(network, FeaturesOf(table), row);
  const std::vector<NetworkInput> inputs = NetworkInputs(table.schema(), network);
  constexpr int kSteps = 1000;
  Vector shares(table.feature_count());
  for (int step = 0; step < kSteps; ++step) {
    for (size_t column = 0; column < shares.size(); ++column) {
      const auto at = [&](double nudge) {
        Vector point = from;
        for (size_t i = 0; i < point.size(); ++i) {
          const double along = (step + 0.5) / kSteps + (inputs[i].column == column ? nudge : 0);
          point[i] += along * (to[i] - from[i]);
        }
        return SlowPrediction(network, ClassCount(table.schema()), point)[0];
      };
      shares[column] += (at(1e-6) - at(-1e-6)) / 2e-6 / kSteps;
    }
  }
  return shares;
}

class TrainedMlp : public testing::TestWithParam<std::tuple<int, const char*>> {
 protected:
  const int classes_ = std::get<0>(GetParam());
  const size_t width_ = std::max(classes_, 1);
  const Table table_ = RandomTable({.rows = 1700, .classes = classes_});
  const std::vector<Column> features_ = FeaturesOf(table_);
  const v1::Network network_ =
      Fitting(table_, absl::StrCat("hidden: [19, 7] learning_rate: 0.01 activation: ACTIVATION_",
                                   std::get<1>(GetParam())))
          .Run(200)
          .Network();
};

INSTANTIATE_TEST_SUITE_P(Kinds, TrainedMlp,
                         testing::Combine(testing::Values(0, 2, 3),
                                          testing::Values("RELU", "SIGMOID", "TANH")));

TEST_P(TrainedMlp, PredictsWhatTheFileDescribesAloneOrInABatch) {
  ASSERT_TRUE(ValidateNetwork(table_.schema(), network_).ok());
  const NetworkPredictor predictor(table_.schema(), network_);
  Vector batch(width_ * table_.rows());
  predictor.Predict(features_, batch);
  for (size_t row = 0; row < table_.rows(); row += 7) {
    std::vector<Column> one = features_;
    for (Column& column : one) column = column.Slice(row, row + 1);
    Vector alone(width_);
    predictor.Predict(one, alone);
    ASSERT_THAT(alone, testing::ElementsAreArray(&batch[row * width_], width_));
    const Vector slow = SlowPrediction(network_, classes_, SlowInputs(network_, features_, row));
    ASSERT_THAT(alone, testing::Pointwise(testing::DoubleNear(1e-5), slow));
  }
}

TEST_P(TrainedMlp, AttributesAsASlowIntegralDoes) {
  const NetworkExplainer explainer(table_.schema(), network_);
  Vector predictions(width_ * table_.rows());
  NetworkPredictor(table_.schema(), network_).Predict(features_, predictions);
  for (size_t row = 0; row < 3; ++row) {
    const Attribution found = explainer.Attribute(features_, row, 0);
    EXPECT_EQ(found.prediction, predictions[row * width_]);
    EXPECT_NEAR(std::reduce(found.contributions.begin(), found.contributions.end(), found.baseline),
                found.prediction, 1e-12);
    EXPECT_THAT(found.contributions,
                testing::Pointwise(testing::DoubleNear(2e-3),
                                   SlowIntegratedGradients(table_, network_, row)));
    const NetworkTrace trace = explainer.Trace(features_, row);
    EXPECT_THAT(trace.inputs, testing::Pointwise(testing::DoubleNear(1e-6),
                                                 SlowInputs(network_, features_, row)));
    ASSERT_EQ(trace.layers.size(), 3);
    EXPECT_NEAR(trace.layers[1].activations[6],
                SlowActivation(network_.activation(), trace.layers[1].sums[6]), 1e-6);
    EXPECT_EQ(trace.layers[2].activations.back(), predictions[(row + 1) * width_ - 1]);
  }
}

TEST(Perceptron, TermsAddUpToTheSumThatDecides) {
  const Table table = RandomTable({.classes = 2});
  const v1::Network network = Fitting(table, "", v1::MODEL_KIND_PERCEPTRON).Run(20).Network();
  const NetworkExplainer explainer(table.schema(), network);
  Vector predictions(2 * table.rows());
  NetworkPredictor(table.schema(), network).Predict(FeaturesOf(table), predictions);
  for (size_t row = 0; row < table.rows(); ++row) {
    const PerceptronTerms terms = explainer.Terms(FeaturesOf(table), row, 0);
    double sum = terms.bias;
    for (const PerceptronTerms::Term& term : terms.terms) {
      EXPECT_EQ(term.weight, network.layers(0).weights(term.input));
      sum += term.product;
    }
    EXPECT_NEAR(sum, terms.sum, 1e-4);
    EXPECT_EQ(terms.fires, predictions[2 * row + 1] == 1);
    EXPECT_EQ(explainer.Attribute(FeaturesOf(table), row, 0).prediction, -terms.sum);
  }
}

TEST(NetworkInputs, AreNamedForTheirLevelsAndAnUnseenValueIsTheCommonest) {
  v1::TableInfo info;
  info.set_rows(4);
  *info.mutable_schema()->add_features() = CategorySpec("c", 3);
  *info.mutable_schema()->add_features() = NumberSpec("x");
  const Column x = Column::Of<double>({1, 2, NAN, 4});
  const Table table(
      info, {Column::Of<uint8_t>({1, 2, 2, 0}, {0, 0, 0, 1}), x, Column::Of<double>({1, 2, 3, 4})});
  const v1::Network network = Fitting(table, "").Network();
  std::vector<std::string> names;
  for (const NetworkInput& input : NetworkInputs(info.schema(), network)) {
    names.push_back(input.name);
  }
  EXPECT_THAT(names, testing::ElementsAre("x", "x is missing", "c = v1", "c = v2", "c is missing"));

  const Column features[] = {Column::Of<int32_t>({2, 0, 3, 1}), Column::Of<double>({1, 1, 1, 1})};
  Vector predictions(4);
  NetworkPredictor(info.schema(), network).Predict(features, predictions);
  EXPECT_THAT(predictions, testing::ElementsAre(predictions[0], predictions[0], predictions[0],
                                                testing::Ne(predictions[0])));
}

TEST(ValidateNetwork, RefusesEachKindOfDamage) {
  const Table table = RandomTable({});
  const v1::Network sound = Fitting(table, "hidden: 4").Network();
  ASSERT_TRUE(ValidateNetwork(table.schema(), sound).ok());
  using Network = v1::Network&;
  const std::function<void(Network)> damages[] = {
      [](Network n) { n.clear_layers(); },
      [](Network n) { n.mutable_layers()->RemoveLast(); },
      [](Network n) { n.mutable_layers(0)->add_weights(0); },
      [](Network n) { n.mutable_layers(1)->add_bias(0); },
      [](Network n) { n.mutable_layers(1)->set_weights(0, NAN); },
      [](Network n) { n.mutable_features()->RemoveLast(); },
      [](Network n) { n.mutable_features()->SwapElements(0, 3); },
      [](Network n) { n.mutable_features(1)->Clear(); },
      [](Network n) { n.mutable_features(1)->mutable_number()->set_limit(-1); },
      [](Network n) { n.mutable_features(1)->mutable_number()->set_missing_share(0.5); },
      [](Network n) { n.mutable_features(3)->mutable_category()->set_level_indicator(0, 99); },
      [](Network n) { n.mutable_features(3)->mutable_category()->set_unseen_indicator(99); },
      [](Network n) { n.mutable_features(3)->mutable_category()->clear_level_indicator(); },
      [](Network n) { n.set_target_scale(INFINITY); },
      [](Network n) { n.set_perceptron(true); },
      [](Network n) { n.clear_activation(); },
      [](Network n) { n.mutable_history()->set_kept_epoch(1); }};
  for (size_t i = 0; i < std::size(damages); ++i) {
    v1::Network network = sound;
    damages[i](network);
    EXPECT_TRUE(absl::IsInvalidArgument(ValidateNetwork(table.schema(), network))) << i;
  }
}

}  // namespace
}  // namespace hornbeam
