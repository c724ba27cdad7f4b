#include "core/net/layers.h"

#include "core/net/gradient.h"
#include "core/net/kernels.h"
#include "core/util/random.h"

namespace hornbeam {

Product StartLayer(const Shape& shape, const float* parameters, size_t layer, ConstMatrix inputs,
                   Matrix sums) {
  const Product product{.left = layer == 0 ? shape.DenseInputs(inputs) : inputs,
                        .right = shape.Weights(parameters, layer),
                        .out = sums,
                        .accumulate = layer == 0 && shape.categories() > 0,
                        .bias = shape.Bias(parameters, layer)};
  if (product.accumulate) {
    GatherSums(shape.IndicatorWeights(parameters), shape.Picks(inputs), product.bias, sums);
  }
  return product;
}

Layers::Layers(const Shape& shape, size_t capacity, Use use) : shape_(&shape), use_(use) {
  activations_.reserve(shape.layers());
  for (size_t layer = 0; layer < shape.layers(); ++layer) {
    activations_.emplace_back(capacity, shape.width(layer));
    if (use == Use::kTraining && layer + 1 < shape.layers()) {
      deltas_.emplace_back(capacity, shape.width(layer));
    }
  }
}

Matrix Layers::Forward(const float* parameters, ConstMatrix records, Dropout dropout, Stop stop) {
  dropout_ = dropout;
  ConstMatrix inputs = records;
  for (size_t layer = 0;; ++layer) {
    if (stop()) return activations_.back().Top(records.rows);
    const bool last = layer + 1 == shape_->layers();
    const Matrix out = activations_[layer].Top(records.rows);
    Product product = StartLayer(*shape_, parameters, layer, inputs, out);
    product.relu = !last && shape_->activation() == v1::ACTIVATION_RELU;
    use_ == Use::kTraining ? Multiply(product) : MultiplyInOrder(product);
    if (last) return out;
    if (!product.relu) Activate(shape_->activation(), out);
    if (dropout.rate > 0) DropOut(DeriveKey(dropout.key, layer), dropout.rate, out);
    inputs = out;
  }
}

Matrix Layers::PassBack(const float* parameters, size_t layer, ConstMatrix deltas) {
  const Matrix activations = activations_[layer - 1].Top(deltas.rows);
  const Matrix out = deltas_[layer - 1].Top(deltas.rows);
  const bool relu = shape_->activation() == v1::ACTIVATION_RELU;
  Multiply({.left = deltas,
            .right = shape_->Weights(parameters, layer),
            .out = out,
            .transposed = Transposed::kRight,
            .gate = relu ? activations.data : nullptr});
  if (!relu) MultiplyBySlope(shape_->activation(), activations, 1 - dropout_.rate, out);
  if (dropout_.rate > 0) DropOut(DeriveKey(dropout_.key, layer - 1), dropout_.rate, out);
  return out;
}

void Layers::Backward(const float* parameters, ConstMatrix records, Gradient& gradient,
                      bool accumulate, Stop stop) {
  Matrix deltas = activations_.back().Top(records.rows);
  for (size_t layer = shape_->layers(); layer-- > 0;) {
    if (stop()) return;
    Multiply({.left = layer == 0 ? shape_->DenseInputs(records)
                                 : ConstMatrix(activations_[layer - 1].Top(records.rows)),
              .right = deltas,
              .out = shape_->Weights(gradient.dense(), layer),
              .transposed = Transposed::kLeft,
              .accumulate = accumulate});
    SumRows(deltas, accumulate, shape_->Bias(gradient.dense(), layer));
    if (stop()) return;
    if (layer > 0) deltas = PassBack(parameters, layer, deltas);
  }
  if (shape_->categories() > 0) gradient.AddIndicatorRows(shape_->Picks(records), deltas);
}

}  // namespace hornbeam
