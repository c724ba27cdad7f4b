#include "core/net/loss.h"

#include <algorithm>
#include <limits>

#include "core/net/kernels.h"

namespace hornbeam {
namespace {

// Inputs and targets are scaled to about 1, so no network that is learning comes near this.
constexpr float kLargestOutput = 1e7;

size_t Label(ConstMatrix answers, size_t row) {
  return static_cast<int>(answers.row(row)[kTargetColumn]);
}

}  // namespace

LossFunction::LossFunction(v1::Loss loss, int classes, size_t capacity)
    : loss_(loss),
      classes_(classes),
      predictions_(Padded(capacity * std::max(classes, 1))),
      totals_(Padded(capacity)),
      shortfalls_(capacity) {}

double LossFunction::Differentiate(ConstMatrix answers, Matrix outputs) {
  predicted_ = outputs.rows * std::max<size_t>(classes_, 1);
  if (!AllWithin({outputs.data, outputs.rows * outputs.stride}, kLargestOutput)) {
    return std::numeric_limits<double>::infinity();
  }
  if (classes_ == 0) return Regression(answers, outputs);
  Softmax(answers, outputs);
  return loss_ == v1::LOSS_CROSS_ENTROPY ? CrossEntropy(answers, outputs)
                                         : SquaredError(answers, outputs);
}

double LossFunction::Regression(ConstMatrix answers, Matrix outputs) {
  double loss = 0;
  for (size_t row = 0; row < outputs.rows; ++row) {
    float& output = *outputs.row(row);
    const float error = output - answers.row(row)[kTargetColumn];
    const float weighted_error = answers.row(row)[kWeightColumn] * error;
    predictions_[row] = output;
    loss += weighted_error * error;
    output = 2 * weighted_error;
  }
  return loss;
}

void LossFunction::Softmax(ConstMatrix answers, ConstMatrix outputs) {
  const size_t silent = classes_ - outputs.columns;
  for (size_t row = 0; row < outputs.rows; ++row) {
    const float* const z = outputs.row(row);
    float largest = silent > 0 ? 0 : z[0];
    for (size_t k = 0; k < outputs.columns; ++k) largest = std::max(largest, z[k]);
    float* const p = &predictions_[row * classes_];
    p[0] = -largest;
    for (size_t k = 0; k < outputs.columns; ++k) p[silent + k] = z[k] - largest;
    shortfalls_[row] = -p[Label(answers, row)];
  }
  Exponentiate({predictions_.data(), Padded(predicted_)});
  for (size_t row = 0; row < outputs.rows; ++row) {
    float* const p = &predictions_[row * classes_];
    float total = 0;
    for (size_t k = 0; k < classes_; ++k) total += p[k];
    totals_[row] = total;
    const float scale = 1 / total;
    for (size_t k = 0; k < classes_; ++k) p[k] *= scale;
  }
}

double LossFunction::CrossEntropy(ConstMatrix answers, Matrix outputs) {
  TakeLogarithm({totals_.data(), Padded(outputs.rows)});
  const size_t silent = classes_ - outputs.columns;
  double loss = 0;
  for (size_t row = 0; row < outputs.rows; ++row) {
    const float weight = answers.row(row)[kWeightColumn];
    const size_t label = Label(answers, row);
    const float* const p = &predictions_[row * classes_];
    float* const z = outputs.row(row);
    loss += weight * (totals_[row] + shortfalls_[row]);
    if (silent > 0) {
      z[0] = weight * (p[1] - answers.row(row)[kTargetColumn]);
      continue;
    }
    for (size_t k = 0; k < classes_; ++k) z[k] = weight * p[k];
    z[label] = weight * (p[label] - 1);
  }
  return loss;
}

double LossFunction::SquaredError(ConstMatrix answers, Matrix outputs) {
  const size_t silent = classes_ - outputs.columns;
  double loss = 0;
  for (size_t row = 0; row < outputs.rows; ++row) {
    const float weight = answers.row(row)[kWeightColumn];
    const float* const p = &predictions_[row * classes_];
    const auto error = [&, label = Label(answers, row)](size_t k) {
      return p[k] - (k == label ? 1.0f : 0.0f);
    };
    float mean_error = 0;
    for (size_t k = silent; k < classes_; ++k) {
      loss += weight * error(k) * error(k);
      mean_error += error(k) * p[k];
    }
    for (size_t k = silent; k < classes_; ++k) {
      outputs.row(row)[k - silent] = 2 * weight * p[k] * (error(k) - mean_error);
    }
  }
  return loss;
}

}  // namespace hornbeam
