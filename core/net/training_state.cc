#include "core/net/training_state.h"

#include <algorithm>
#include <cmath>

namespace hornbeam {
namespace {

// A category with more indicators than this starts from zeros: most of them get too few updates to
// unlearn random weights.
constexpr int kRandomIndicators = 64;

void FillUniformly(Matrix weights, double bound, Random& random) {
  for (size_t row = 0; row < weights.rows; ++row) {
    for (size_t column = 0; column < weights.columns; ++column) {
      weights.row(row)[column] = static_cast<float>((2 * random.Uniform() - 1) * bound);
    }
  }
}

void DrawWeights(const Recipe& recipe, float* parameters) {
  const Shape& shape = recipe.shape();
  const double gain = shape.activation() == v1::ACTIVATION_SIGMOID ? 4 : 1;
  for (size_t layer = 0; layer < shape.layers(); ++layer) {
    Random random(recipe.Key(Draw::kWeights, layer));
    const Matrix weights = shape.Weights(parameters, layer);
    const size_t inputs = weights.rows + (layer == 0 ? shape.categories() : 0);
    const bool inner = layer > 0 && layer + 1 < shape.layers();
    // Glorot and Bengio's bound, which keeps signals and gradients at one size through the layers.
    // In a layer of a few units it would be large enough to start some of them saturated.
    const double bound =
        (inner ? gain : 1) * std::min(std::sqrt(6.0 / (inputs + weights.columns)), 0.6);
    FillUniformly(weights, bound, random);
    if (layer > 0) continue;
    // Biases put the units' bends at different places among the inputs.
    FillUniformly({shape.Bias(parameters, 0), 1, weights.columns, 0}, bound, random);
    for (const Encoder::Feature& feature : recipe.encoder().features()) {
      const int count = feature.encoding.category().share_size();
      if (count > kRandomIndicators) continue;
      FillUniformly(shape.IndicatorWeights(parameters).Rows(feature.first_indicator, count), bound,
                    random);
    }
  }
}

struct ArraySizes {
  explicit ArraySizes(const Recipe& recipe)
      : weights(recipe.shape().size()),
        mlp_only(recipe.perceptron() ? 0 : weights),
        variance(recipe.options().optimizer() == v1::OPTIMIZER_ADAM ? weights : 0),
        best(recipe.evaluates() || recipe.options().patience() > 0 ? weights : 0) {}

  size_t weights;
  size_t mlp_only;
  size_t variance;
  size_t best;
};

bool IsPossible(const Recipe& recipe, const v1::NetworkProgress& progress) {
  const int64_t epochs = progress.history().epochs_size();
  const int64_t steps = recipe.schedule().steps_per_epoch();
  const int kept = progress.history().kept_epoch();
  return progress.steps() >= epochs * steps && progress.steps() <= (epochs + 1) * steps &&
         kept >= 0 && kept <= epochs;
}

}  // namespace

TrainingState TrainingState::Initial(const Recipe& recipe) {
  const ArraySizes sizes(recipe);
  TrainingState state{.weights = Floats(sizes.weights),
                      .momentum = Floats(sizes.mlp_only),
                      .variance = Floats(sizes.variance),
                      .best = Floats(sizes.best)};
  if (recipe.perceptron()) return state;
  DrawWeights(recipe, state.weights.data());
  std::ranges::copy(recipe.message().output_bias(),
                    recipe.shape().Bias(state.weights.data(), recipe.shape().layers() - 1));
  state.average = state.weights;
  return state;
}

absl::StatusOr<TrainingState> TrainingState::FromMessage(const Recipe& recipe,
                                                         const v1::NetworkState& message) {
  const ArraySizes sizes(recipe);
  if (message.weights().size() != sizes.weights || message.momentum().size() != sizes.mlp_only ||
      message.variance().size() != sizes.variance || message.average().size() != sizes.mlp_only ||
      message.best().size() != sizes.best || !IsPossible(recipe, message.progress())) {
    return absl::InternalError("a training state does not suit its network");
  }
  const auto copy = [](std::span<const float> from) { return Floats(from.begin(), from.end()); };
  return TrainingState{message.progress(),       copy(message.weights()), copy(message.momentum()),
                       copy(message.variance()), copy(message.average()), copy(message.best())};
}

v1::NetworkState TrainingState::ToMessage() const {
  v1::NetworkState message;
  *message.mutable_progress() = progress;
  message.mutable_weights()->Add(weights.begin(), weights.end());
  message.mutable_momentum()->Add(momentum.begin(), momentum.end());
  message.mutable_variance()->Add(variance.begin(), variance.end());
  message.mutable_average()->Add(average.begin(), average.end());
  message.mutable_best()->Add(best.begin(), best.end());
  return message;
}

}  // namespace hornbeam
