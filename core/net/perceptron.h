// The perceptron's decision and its learning rule.
#pragma once

#include <cstdint>
#include <span>

#include "core/net/layers.h"

namespace hornbeam {

// The class that a perceptron's sums choose.
int PerceptronClass(std::span<const float> sums);

// Goes through the rows in order. A unit that fires when it should not, or the reverse, has the
// row's inputs, times `rate` and the row's weight, taken from or added to its weights. Returns how
// many rows changed any unit.
int64_t CorrectPerceptron(const Shape& shape, ConstMatrix records, ConstMatrix answers, float rate,
                          float* parameters);

}  // namespace hornbeam
