// A stored network, laid out for the kernels.
#pragma once

#include <span>

#include "core/net/encoder.h"
#include "core/net/shape.h"
#include "hornbeam/v1/network.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Immutable. Requires ValidateNetwork.
class CompiledNetwork {
 public:
  CompiledNetwork(const v1::Schema& schema, const v1::Network& network);

  const Encoder& encoder() const { return encoder_; }
  const Shape& shape() const { return shape_; }
  const float* parameters() const { return parameters_.data(); }
  bool perceptron() const { return perceptron_; }
  // 0 for regression.
  int classes() const { return classes_; }
  double target_scale() const { return target_scale_; }
  size_t prediction_size() const { return classes_ > 0 ? classes_ : 1; }

  // Writes what one row of the last layer's sums stands for: a probability per class, or a value.
  void Interpret(const float* outputs, std::span<double> prediction) const;
  // Writes those sums, one for each class.
  void WriteSums(const float* outputs, std::span<double> sums) const;

 private:
  Encoder encoder_;
  Shape shape_;
  Floats parameters_;
  bool perceptron_;
  int classes_;
  double target_center_;
  double target_scale_;
};

}  // namespace hornbeam
