#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "core/net/network_predictor.h"
#include "core/net/optimizer.h"
#include "tests/core/net/fitting.h"
#include "tests/core/net/random_table.h"

namespace hornbeam {
namespace {

using ::testing::HasSubstr;

// The first step's gradient, laid out as the parameters are.
std::vector<double> FullGradient(const Fitting& fitting) {
  const Shape& shape = fitting.recipe->shape();
  const v1::NetworkGradient gradient = fitting.trainer->ComputeGradient(fitting.state.weights, 0);
  std::vector<double> full(gradient.dense().begin(), gradient.dense().end());
  full.resize(shape.size());
  const size_t stride = shape.indicator_stride();
  for (int i = 0; i < gradient.indicators_size(); ++i) {
    std::copy_n(gradient.indicator_rows().begin() + i * stride, stride,
                full.begin() + shape.dense_size() + gradient.indicators(i) * stride);
  }
  return full;
}

void CheckFiniteDifferences(const Fitting& fitting) {
  const std::vector<double> gradient = FullGradient(fitting);
  Floats weights = fitting.state.weights;
  const auto loss_at = [&](size_t i, float change) {
    weights[i] += change;
    const double loss = fitting.trainer->ComputeGradient(weights, 0).loss();
    weights[i] = fitting.state.weights[i];
    return loss;
  };
  const bool relu = fitting.recipe->shape().activation() == v1::ACTIVATION_RELU;
  int moving = 0, kinked = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (i % 16 > 5) {
      ASSERT_EQ(gradient[i], 0) << "padding at " << i;
      continue;
    }
    const auto slope = [&](float step) { return (loss_at(i, step) - loss_at(i, 0)) / step; };
    constexpr float kStep = 1.0f / 1024;
    const double found = (slope(kStep) + slope(-kStep)) / 2;
    const double tolerance = 2e-3 + 2e-3 * std::abs(found);
    // Where the loss is smooth, each side's slopes lead to one value as the step shrinks. Where
    // they do not, they span a ReLU's kink.
    const auto strays = [&](float step) {
      return std::abs(2 * slope(step) - slope(2 * step) - found) > tolerance / 2;
    };
    if (relu && (strays(kStep) || strays(-kStep))) {
      ++kinked;
      continue;
    }
    ASSERT_NEAR(gradient[i], found, tolerance) << "parameter " << i;
    moving += std::abs(found) > 0.02;
  }
  EXPECT_GT(moving, 15);
  EXPECT_GT(moving, 2 * kinked);
}

TEST(Gradient, AgreesWithFiniteDifferences) {
  const std::pair<int, const char*> losses[] = {{0, "SQUARED_ERROR"},
                                                {2, "SQUARED_ERROR"},
                                                {4, "SQUARED_ERROR"},
                                                {2, "CROSS_ENTROPY"},
                                                {4, "CROSS_ENTROPY"}};
  for (const auto& [classes, loss] : losses) {
    const Table table = RandomTable({.rows = 30, .classes = classes, .levels = {3, 4}});
    for (const char* activation : {"RELU", "SIGMOID", "TANH"}) {
      for (const double dropout : {0.0, 0.3}) {
        const std::string options =
            absl::StrCat("hidden: [6, 5] activation: ACTIVATION_", activation, " loss: LOSS_", loss,
                         " dropout: ", dropout);
        SCOPED_TRACE(absl::StrCat(classes, " classes, ", options));
        // With the first biases, zeros, a row whose inputs all drop out would sit on the kink.
        CheckFiniteDifferences(Fitting(table, options).Run(5));
      }
    }
  }
}

TEST(Gradient, OfAWholeTableIsThatOfTheLossThatPredictionGives) {
  // Sixteen lanes, each of which takes two passes.
  const Table table = RandomTable({.rows = 5000, .bytes = 16});
  const Fitting fitting(table, "hidden: 6 batch_size: 5000 activation: ACTIVATION_TANH");
  const auto loss_of = [&](const v1::Network& network) {
    std::vector<double> probabilities(3 * table.rows());
    NetworkPredictor(table.schema(), network).Predict(FeaturesOf(table), probabilities);
    const Column labels = *table.ReadAll(table.target_column());
    const Column weights = *table.ReadAll(table.weight_column());
    double loss = 0;
    for (int row = 0; row < table.rows(); ++row) {
      loss -= weights.number(row) * std::log(probabilities[3 * row + labels.integer(row)]);
    }
    return loss / fitting.recipe->message().mean_weight();
  };
  EXPECT_NEAR(fitting.trainer->ComputeGradient(fitting.state.weights, 0).loss(),
              loss_of(fitting.Network()), 0.01);

  const std::vector<double> full = FullGradient(fitting);
  v1::Network gradient;
  fitting.recipe->shape().Export(Floats(full.begin(), full.end()).data(), gradient);
  for (int i = 0; i < gradient.layers(0).weights_size(); i += 13) {
    v1::Network up = fitting.Network(), down = up;
    (*up.mutable_layers(0)->mutable_weights())[i] += 1.0f / 256;
    (*down.mutable_layers(0)->mutable_weights())[i] -= 1.0f / 256;
    EXPECT_NEAR(gradient.layers(0).weights(i), (loss_of(up) - loss_of(down)) * 128, 0.02) << i;
  }
}

// Applies gradients that are the given numbers for every dense parameter.
void Step(Fitting& fitting, const std::vector<float>& sums) {
  std::vector<Gradient> leaves;
  for (const float sum : sums) {
    std::fill_n(leaves.emplace_back(fitting.recipe->shape()).dense(),
                fitting.recipe->shape().dense_size(), sum);
  }
  UpdateSlice(*fitting.recipe, GradientSum(leaves), 0, 1, fitting.state);
  FinishStep(GradientSum(leaves), fitting.state);
}

TEST(Optimizer, DividesByTheRowsOnceRatherThanAveragingMeans) {
  Fitting fitting(RandomTable({.rows = 4}), "optimizer: OPTIMIZER_SGD learning_rate: 1");
  fitting.state.weights[0] = 0;
  Step(fitting, {1 + 1 + 1, 5});
  EXPECT_EQ(fitting.state.weights[0], -2);
}

TEST(Optimizer, FollowsTheTextbookRules) {
  const Table table = RandomTable({.rows = 1});
  const std::string options = "learning_rate: 0.1 momentum: 0.8 weight_decay: 0.05 optimizer: ";
  Fitting adam(table, options + "OPTIMIZER_ADAM"), sgd(table, options + "OPTIMIZER_SGD");
  double adam_weight = adam.state.weights[0], mean = 0, square = 0;
  double sgd_weight = sgd.state.weights[0], velocity = 0;
  for (int step = 1; step <= 30; ++step) {
    const float gradient = std::sin(step);
    mean = 0.8 * mean + 0.2 * gradient;
    square = 0.999 * square + 0.001 * gradient * gradient;
    const double deviation = std::sqrt(square / (1 - std::pow(0.999, step)));
    adam_weight -= 0.1 * (0.05 * adam_weight + mean / (1 - std::pow(0.8, step)) / deviation);
    velocity = 0.8 * velocity + gradient + 0.05 * sgd_weight;
    sgd_weight -= 0.1 * velocity;
    Step(adam, {gradient});
    Step(sgd, {gradient});
    ASSERT_NEAR(adam.state.weights[0], adam_weight, 1e-5);
    ASSERT_NEAR(sgd.state.weights[0], sgd_weight, 1e-5);
  }
}

TEST(Schedule, AnEpochUsesEveryRowOnce) {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Schedule::Sizes sizes{static_cast<int64_t>(1 + random.Below(20'000)), 77,
                                int64_t{1 + trial % 7} << random.Below(13),
                                int64_t{16} << random.Below(12)};
    const Schedule schedule(sizes);
    std::vector<int> uses(sizes.training_rows);
    const int64_t steps = schedule.steps_per_epoch();
    for (int64_t step = steps; step < 2 * steps; ++step) {
      for (int lane = 0; lane < schedule.lanes(); ++lane) {
        const Range block = schedule.TrainingRows(schedule.GroupAt(step), lane);
        const Range batch = schedule.MicroBatch(step, lane);
        ASSERT_GT(batch.size(), 0);
        ASSERT_LE(batch.size(), schedule.largest_micro_batch());
        ASSERT_LE(block.size() * sizes.row_bytes, schedule.block_bytes());
        for (int64_t i = batch.begin; i < batch.end; ++i) ++uses.at(block.begin + i);
      }
    }
    ASSERT_EQ(std::ranges::count(uses, 1), sizes.training_rows);
  }
}

// The inputs that a one-column table's values become.
std::vector<float> Encoded(const std::vector<double>& values) {
  v1::TableInfo info;
  info.set_rows(values.size());
  *info.mutable_schema()->add_features() = NumberSpec("x");
  const Column column = Column::Of(values);
  const Table table(info, {column, Column::Of(std::vector<double>(values.size()))});
  const Fitting fitting(table, "hidden: 1");
  std::vector<float> inputs(2 * values.size());
  fitting.recipe->encoder().EncodeRows({&column, 1}, 0, {inputs.data(), values.size(), 2, 2});
  for (size_t row = 0; row < values.size(); ++row) inputs[row] = inputs[2 * row];
  inputs.resize(values.size());
  return inputs;
}

TEST(Survey, ScalesNumbersOfAnySize) {
  const std::pair<double, double> pairs[] = {
      {0, 1e-30}, {1e-300, 2e-300}, {20180130, 20180131}, {1.6e308, 1.7e308}, {-1.7e308, 1.7e308}};
  for (const auto& [low, high] : pairs) {
    EXPECT_THAT(Encoded({low, high}), testing::Pointwise(testing::FloatNear(1e-5), {-1, 1})) << low;
  }
  EXPECT_THAT(Encoded({2, 4, NAN, INFINITY, -INFINITY}), testing::ElementsAre(-1, 1, 0, 32, -32));
  EXPECT_THAT(Encoded({5, 5}), testing::Each(0));
  EXPECT_THAT(Encoded({NAN, NAN}), testing::Each(0));
}

TEST(Survey, WildValuesDoNotFlattenTheRest) {
  std::vector<double> values(300);
  std::iota(values.begin(), values.end(), 0);
  values[7] = 999'999;
  values[8] = 1e30;
  const std::vector<float> inputs = Encoded(values);
  EXPECT_NEAR(inputs[299] - inputs[0], std::sqrt(12), 0.1);
  EXPECT_EQ(inputs[8], 32);
}

TEST(NetworkOptions, ErrorsNameTheFlag) {
  const std::pair<const char*, const char*> cases[] = {
      {"network {hidden: 0}", "--hidden"},
      {"network {hidden: 65537}", "--hidden"},
      {"network {hidden: [20000, 20000]}", "--hidden"},
      {"network {learning_rate: nan}", "--learning-rate"},
      {"network {learning_rate: 0}", "--learning-rate"},
      {"network {dropout: 1}", "--dropout"},
      {"network {momentum: -0.1}", "--momentum"},
      {"network {weight_decay: inf}", "--weight-decay"},
      {"network {batch_size: 0}", "--batch-size"},
      {"network {epochs: 0}", "--epochs"},
      {"network {patience: -1}", "--patience"},
      {"network {loss: LOSS_CROSS_ENTROPY}", "--loss"},
      {"model: MODEL_KIND_PERCEPTRON", "only classifies"}};
  const Table regression = RandomTable({.classes = 0});
  for (const auto& [text, flag] : cases) {
    v1::TrainOptions options;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &options));
    const absl::Status status = ResolveNetworkOptions(regression.info(), options);
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text;
    EXPECT_THAT(status.message(), HasSubstr(flag));
  }
}

}  // namespace
}  // namespace hornbeam
