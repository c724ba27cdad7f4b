// The forward and backward passes through a network's layers.
//
// With a row of A[l] for each record, and A[-1] the inputs:
//   forward   Z[l] = A[l-1] W[l] + b[l]                A[l] = dropout(f(Z[l]))
//   backward  D[l-1] = (D[l] W[l]') * dropout(f'(Z[l-1]))
//   gradient  of W[l]: A[l-1]' D[l]                    of b[l]: the sum of the rows of D[l]
// where D[l] is the loss's derivative by Z[l]. The last layer has no f and no dropout.
#pragma once

#include <cstdint>
#include <vector>

#include "core/net/matrix_product.h"
#include "core/net/shape.h"
#include "core/net/stop.h"

namespace hornbeam {

class Gradient;

struct Dropout {
  float rate = 0;
  uint64_t key = 0;
};

// The product that gives `layer` its sums. The first layer's `inputs` are records, whose indicators
// this adds to `sums` at once.
Product StartLayer(const Shape& shape, const float* parameters, size_t layer, ConstMatrix inputs,
                   Matrix sums);

// Room for one thread to take up to `capacity` records through a network. `shape` must outlive it.
class Layers {
 public:
  // In prediction a record's outputs do not depend on the other records.
  enum class Use { kPrediction, kTraining };

  Layers(const Shape& shape, size_t capacity, Use use);

  // Returns the last layer's sums.
  Matrix Forward(const float* parameters, ConstMatrix records, Dropout dropout = {},
                 Stop stop = NeverStop);

  // Requires training, and that the caller has replaced what Forward returned by the loss's
  // derivatives. Overwrites the dense part of `gradient` unless `accumulate`.
  void Backward(const float* parameters, ConstMatrix records, Gradient& gradient, bool accumulate,
                Stop stop = NeverStop);

 private:
  // Turns the deltas of `layer` into those of the layer before.
  Matrix PassBack(const float* parameters, size_t layer, ConstMatrix deltas);

  const Shape* shape_;
  Use use_;
  Dropout dropout_;
  std::vector<MatrixBuffer> activations_;
  std::vector<MatrixBuffer> deltas_;
};

}  // namespace hornbeam
