#include "core/net/perceptron.h"

#include <algorithm>

#include "core/net/loss.h"

namespace hornbeam {
namespace {

void AddRecord(const Shape& shape, ConstMatrix record, size_t unit, float factor,
               float* parameters) {
  const Matrix weights = shape.Weights(parameters, 0);
  for (size_t i = 0; i < weights.rows; ++i) weights.row(i)[unit] += factor * record.data[i];
  for (const float indicator : std::span(shape.Picks(record).data, shape.categories())) {
    shape.IndicatorWeights(parameters).row(static_cast<int>(indicator))[unit] += factor;
  }
  shape.Bias(parameters, 0)[unit] += factor;
}

}  // namespace

int PerceptronClass(std::span<const float> sums) {
  if (sums.size() == 1) return sums[0] > 0 ? 1 : 0;
  return std::ranges::max_element(sums) - sums.begin();
}

int64_t CorrectPerceptron(const Shape& shape, ConstMatrix records, ConstMatrix answers, float rate,
                          float* parameters) {
  // The sums are prediction's own, so an epoch without errors is a model without them.
  Layers layers(shape, 1, Layers::Use::kPrediction);
  const size_t first_class = shape.outputs() == 1 ? 1 : 0;
  int64_t errors = 0;
  for (size_t row = 0; row < records.rows; ++row) {
    const ConstMatrix record = records.Rows(row, 1);
    const float* const sums = layers.Forward(parameters, record).data;
    const auto label = static_cast<size_t>(answers.row(row)[kTargetColumn]);
    const float step = rate * answers.row(row)[kWeightColumn];
    bool wrong = false;
    for (size_t unit = 0; unit < shape.outputs(); ++unit) {
      const bool should_fire = first_class + unit == label;
      if ((sums[unit] > 0) == should_fire) continue;
      AddRecord(shape, record, unit, should_fire ? step : -step, parameters);
      wrong = true;
    }
    errors += wrong ? 1 : 0;
  }
  return errors;
}

}  // namespace hornbeam
