// Where each of a network's parameters lies in one flat array.
//
// The *dense* part comes first: for each layer a padded row for each input and one for the bias.
// The first layer's rows for indicators follow it, apart, because a step touches few of them.
// Padding holds zeros, and its gradient is zero.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/net/encoder.h"
#include "core/net/matrix.h"
#include "hornbeam/v1/network.pb.h"

namespace hornbeam {

// The width of the last layer. `classes` is 0 for regression.
inline size_t OutputCount(int classes) { return classes > 2 ? classes : 1; }

class Shape {
 public:
  // `widths` ends with the output layer's.
  Shape(const Encoder& encoder, std::span<const size_t> widths, v1::Activation activation);

  size_t layers() const { return layers_.size(); }
  size_t width(size_t layer) const { return layers_[layer].width; }
  size_t outputs() const { return layers_.back().width; }
  v1::Activation activation() const { return activation_; }
  size_t dense_inputs() const { return layers_[0].inputs; }
  size_t categories() const { return categories_; }
  size_t indicators() const { return indicators_; }
  size_t indicator_stride() const { return StrideFor(width(0)); }
  size_t dense_size() const { return dense_size_; }
  size_t size() const { return dense_size_ + indicators_ * indicator_stride(); }

  // The parts of `parameters`. A gradient's dense part is laid out in the same way.
  template <typename T>
  MatrixView<T> Weights(T* parameters, size_t layer) const {
    const Layer& at = layers_[layer];
    return {parameters + at.offset, at.inputs, at.width, StrideFor(at.width)};
  }
  template <typename T>
  T* Bias(T* parameters, size_t layer) const {
    return Weights(parameters, layer).row(layers_[layer].inputs);
  }
  template <typename T>
  MatrixView<T> IndicatorWeights(T* parameters) const {
    return {parameters + dense_size_, indicators_, width(0), indicator_stride()};
  }

  // The parts of records.
  ConstMatrix DenseInputs(ConstMatrix records) const { return records.Columns(0, dense_inputs()); }
  ConstMatrix Picks(ConstMatrix records) const {
    return records.Columns(dense_inputs(), categories_);
  }

  // To and from the layers of a stored network.
  void Export(const float* parameters, v1::Network& network) const;
  Floats Import(const v1::Network& network) const;

 private:
  struct Layer {
    size_t inputs;
    size_t width;
    size_t offset;
  };

  std::vector<Layer> layers_;
  v1::Activation activation_;
  size_t categories_;
  size_t indicators_;
  size_t dense_size_ = 0;
};

}  // namespace hornbeam
