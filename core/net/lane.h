// One thread's work on one lane of a share: its micro-batches and its blocks' scores.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/net/gradient.h"
#include "core/net/layers.h"
#include "core/net/loss.h"
#include "core/net/recipe.h"
#include "core/net/row_store.h"

namespace hornbeam {

// The recipe and the store must outlive it. Steps and groups must be within the store's share.
class alignas(64) Lane {
 public:
  Lane(const Recipe& recipe, const RowStore& store, int lane);
  // What a lane and its gradient need.
  static int64_t Bytes(const Recipe& recipe);

  // An MLP's gradient, summed over the micro-batch of `step`.
  void ComputeGradient(const float* parameters, int64_t step, Stop stop, Gradient& gradient);
  // Teaches a perceptron the micro-batch of `step`, and returns its errors.
  int64_t Correct(float* parameters, int64_t step);

  v1::BlockEvaluation Evaluate(const float* parameters, int group, Stop stop);

 private:
  std::span<const uint32_t> MicroBatch(int64_t step);
  // Calls use(records, answers, position) for `rows`, as many at a time as there is room for.
  template <typename Use>
  void ForEachPass(std::span<const uint32_t> rows, Stop stop, Use use);
  void EvaluatePerceptron(const float* parameters, int group, Stop stop,
                          v1::BlockEvaluation& evaluation);

  const Recipe* recipe_;
  const RowStore* store_;
  int lane_;
  // A block's rows in one epoch's order, and the key that shuffled them.
  std::vector<uint32_t> order_;
  uint64_t order_key_ = 0;
  MatrixBuffer rows_;
  Layers layers_;
  LossFunction loss_;
};

}  // namespace hornbeam
