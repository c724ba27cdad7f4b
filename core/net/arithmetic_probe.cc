#include "core/net/arithmetic_probe.h"

#include <bit>

#include "core/net/gradient.h"
#include "core/net/layers.h"
#include "core/net/loss.h"
#include "core/util/hash.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

uint64_t HashProbeGradient(v1::Activation activation, uint64_t seed) {
  constexpr size_t kRows = 8, kInputs = 5, kClasses = 3;
  constexpr size_t kWidths[] = {16, kClasses};
  v1::Network frame;
  for (size_t i = 0; i < kInputs; ++i) frame.add_features()->mutable_number();
  const Shape shape(Encoder(frame), kWidths, activation);

  Random random(activation);
  Floats parameters(shape.size());
  for (float& parameter : parameters) parameter = random.Uniform() - 0.5;
  MatrixBuffer buffer(kRows, kInputs + kAnswerColumns);
  const Matrix rows = buffer.Top(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t i = 0; i < rows.columns; ++i) rows.row(row)[i] = random.Uniform();
    rows.row(row)[kInputs + kTargetColumn] = row % kClasses;
  }

  Layers layers(shape, kRows, Layers::Use::kTraining);
  Gradient gradient(shape);
  const double loss = LossFunction(v1::LOSS_CROSS_ENTROPY, kClasses, kRows)
                          .Differentiate(rows.Columns(kInputs, kAnswerColumns),
                                         layers.Forward(parameters.data(), rows));
  layers.Backward(parameters.data(), rows, gradient, false);
  // Only whole cache lines of real weights: what is written to padding depends on the vector width.
  const Matrix first_layer = shape.Weights(gradient.dense(), 0);
  return Hash64({reinterpret_cast<const char*>(first_layer.data),
                 sizeof(float) * first_layer.rows * first_layer.stride},
                DeriveKey(seed, std::bit_cast<uint64_t>(loss)));
}

}  // namespace

uint64_t ArithmeticProbe() {
  // oneDNN is asked, not run: its first product spends some 20 ms generating code.
  static const uint64_t probe = HashProbeGradient(
      v1::ACTIVATION_TANH, HashProbeGradient(v1::ACTIVATION_SIGMOID, LibraryKernels()));
  return probe;
}

}  // namespace hornbeam
