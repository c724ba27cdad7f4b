#include "core/net/shape.h"

#include <algorithm>

namespace hornbeam {

Shape::Shape(const Encoder& encoder, std::span<const size_t> widths, v1::Activation activation)
    : activation_(activation),
      categories_(encoder.categories()),
      indicators_(encoder.indicators()) {
  size_t inputs = encoder.dense_inputs();
  for (const size_t width : widths) {
    layers_.push_back({inputs, width, dense_size_});
    dense_size_ += (inputs + 1) * StrideFor(width);
    inputs = width;
  }
}

void Shape::Export(const float* parameters, v1::Network& network) const {
  for (size_t layer = 0; layer < layers(); ++layer) {
    v1::Layer& stored = *network.add_layers();
    const auto append = [&](ConstMatrix weights) {
      for (size_t row = 0; row < weights.rows; ++row) {
        stored.mutable_weights()->Add(weights.row(row), weights.row(row) + weights.columns);
      }
    };
    append(Weights(parameters, layer));
    if (layer == 0) append(IndicatorWeights(parameters));
    stored.mutable_bias()->Add(Bias(parameters, layer), Bias(parameters, layer) + width(layer));
  }
}

Floats Shape::Import(const v1::Network& network) const {
  Floats parameters(size());
  for (size_t layer = 0; layer < layers(); ++layer) {
    const float* next = network.layers(layer).weights().data();
    const auto fill = [&](Matrix weights) {
      for (size_t row = 0; row < weights.rows; ++row, next += weights.columns) {
        std::copy_n(next, weights.columns, weights.row(row));
      }
    };
    fill(Weights(parameters.data(), layer));
    if (layer == 0) fill(IndicatorWeights(parameters.data()));
    std::ranges::copy(network.layers(layer).bias(), Bias(parameters.data(), layer));
  }
  return parameters;
}

}  // namespace hornbeam
