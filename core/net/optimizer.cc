#include "core/net/optimizer.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace hornbeam {
namespace {

constexpr double kVarianceRate = 0.001;
constexpr double kEpsilon = 1e-8;

// std::pow may round differently from one C library to the next.
double Power(double base, int64_t exponent) {
  double power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

UpdateRule RuleAt(const Recipe& recipe, int64_t step) {
  const v1::NetworkOptions& options = recipe.options();
  UpdateRule rule{.adam = options.optimizer() == v1::OPTIMIZER_ADAM};
  rule.gradient_scale = 1.0 / recipe.schedule().RowsAt(step);
  rule.rate = options.learning_rate();
  rule.momentum = options.momentum();
  rule.decay = options.weight_decay();
  if (!rule.adam) return rule;
  // Both moments start from zero, and these undo that bias.
  const double mean_share = 1 - Power(options.momentum(), step + 1);
  const double root_share = std::sqrt(1 - Power(1 - kVarianceRate, step + 1));
  rule.rate = options.learning_rate() * root_share / mean_share;
  rule.epsilon = kEpsilon * root_share;
  rule.decay = options.learning_rate() * options.weight_decay();
  rule.variance_rate = kVarianceRate;
  return rule;
}

// How far the average moves toward the weights after `step`. Neighbouring steps' weights are much
// alike, so it takes in only every few, and always an epoch's last.
float AverageShare(const Schedule& schedule, int64_t step) {
  const int64_t steps = step + 1;
  const int64_t interval = std::bit_floor(std::clamp<uint64_t>(steps / 64, 1, 16));
  const int64_t in_epoch = step % schedule.steps_per_epoch() + 1;
  if (in_epoch % interval != 0 && in_epoch != schedule.steps_per_epoch()) return 0;
  const int64_t since_last = (in_epoch - 1) % interval + 1;
  return std::min(8.0 * since_last / steps, 1.0);
}

}  // namespace

void UpdateSlice(const Recipe& recipe, const GradientSum& gradient, size_t slice, size_t slices,
                 TrainingState& state) {
  const Shape& shape = recipe.shape();
  UpdateRule rule = RuleAt(recipe, state.progress.steps());
  const auto update = [&](size_t offset, size_t size, Addends addends) {
    UpdateWeights(rule, addends,
                  {{state.weights.data() + offset, size},
                   state.momentum.data() + offset,
                   rule.adam ? state.variance.data() + offset : nullptr});
  };
  const size_t line = Padded(1), stride = shape.indicator_stride();
  const Range lines = Range{0, static_cast<int64_t>(shape.dense_size() / line)}.Part(slice, slices);
  const size_t offset = lines.begin * line, size = lines.size() * line;
  gradient.WithDense(offset, [&](Addends parts) { update(offset, size, parts); });
  gradient.ForEachIndicator(slice, slices, [&, rate = rule.rate](uint32_t indicator, Addends rows) {
    rule.rate = rate * recipe.IndicatorPace(indicator);
    update(shape.dense_size() + indicator * stride, stride, rows);
  });

  const float share = AverageShare(recipe.schedule(), state.progress.steps());
  if (share == 0) return;
  MoveAverage(state.weights.data() + offset, share, {state.average.data() + offset, size});
  for (size_t at = shape.dense_size() + slice * stride; at < shape.size(); at += slices * stride) {
    MoveAverage(&state.weights[at], share, {&state.average[at], stride});
  }
}

void FinishStep(const GradientSum& gradient, TrainingState& state) {
  v1::NetworkProgress& progress = state.progress;
  progress.set_steps(progress.steps() + 1);
  progress.set_loss(progress.loss() + gradient.Loss());
  progress.set_diverged(!std::isfinite(progress.loss()));
}

}  // namespace hornbeam
