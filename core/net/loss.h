// What an MLP minimizes, and its derivatives by the outputs z.
//
//   regression      (z - t)^2                    derivative 2 (z - t)
//   cross-entropy   -log p[t]                    derivative p[k] - [k = t]
//   squared error   sum of e[k]^2 over outputs   derivative 2 p[k] (e[k] - sum of e[j] p[j])
// where p = softmax(z) and e[k] = p[k] - [k = t]. With two classes the first has no output of its
// own and z = 0, which makes softmax the logistic function.
#pragma once

#include <span>

#include "core/net/matrix.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

// The columns of a matrix of answers: a class index or a scaled value, and the row's weight.
enum AnswerColumn { kTargetColumn, kWeightColumn, kAnswerColumns };

// Room for one thread to score up to `capacity` rows. `classes` is 0 for regression.
class LossFunction {
 public:
  LossFunction(v1::Loss loss, int classes, size_t capacity);

  // Returns the weighted sum of the rows' losses, and replaces `outputs` by its derivatives. The
  // sum is infinite if an output is so large that training must have diverged.
  double Differentiate(ConstMatrix answers, Matrix outputs);

  // Row by row, the probabilities or values that the last call's outputs stood for.
  std::span<const float> predictions() const { return {predictions_.data(), predicted_}; }

 private:
  double Regression(ConstMatrix answers, Matrix outputs);
  // Fills in the predictions and, for each row, the two parts of its cross-entropy.
  void Softmax(ConstMatrix answers, ConstMatrix outputs);
  double CrossEntropy(ConstMatrix answers, Matrix outputs);
  double SquaredError(ConstMatrix answers, Matrix outputs);

  v1::Loss loss_;
  size_t classes_;
  size_t predicted_ = 0;
  Floats predictions_;
  // Cross-entropy is log(total) + shortfall: the largest output less the right class's.
  Floats totals_;
  Floats shortfalls_;
};

}  // namespace hornbeam
