// The element-wise loops of a network.
//
// Vectors run along a row and never add across it, so no result depends on their width. Matrices
// have padded rows, and the size of an array is a multiple of 16.
#pragma once

#include <cstdint>
#include <span>

#include "core/net/matrix.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

void Activate(v1::Activation activation, Matrix sums);

// Multiplies `deltas` by the activation's slope where it gave `scale` times `activations`.
void MultiplyBySlope(v1::Activation activation, ConstMatrix activations, float scale,
                     Matrix deltas);

// Zeroes a share `rate` of the values, chosen by `key`, and scales the rest to keep their mean.
void DropOut(uint64_t key, float rate, Matrix values);

// Arguments below -30 count as -30, which keeps what follows clear of slow subnormal numbers.
void Exponentiate(std::span<float> values);
void TakeLogarithm(std::span<float> values);

// Each row of `out` becomes `bias` plus the rows of `table` that its row of `picks` lists.
void GatherSums(ConstMatrix table, ConstMatrix picks, const float* bias, Matrix out);
// Adds each row of `rows` to the rows of `table` that its row of `picks` lists.
void ScatterSums(ConstMatrix rows, ConstMatrix picks, Matrix table);
// Adds up the rows in order, starting from `out` if `accumulate` and from zero if not.
void SumRows(ConstMatrix rows, bool accumulate, float* out);

// out = bytes * scale + offset, within [-limit, limit].
struct ByteScaling {
  const float* scale;
  const float* offset;
  float limit;
};
void ScaleBytes(std::span<const uint8_t> bytes, const ByteScaling& scaling, float* out);

// Arrays that are added pairwise, as the leaves of a full binary tree: 1, 2, 4, 8 or 16 of them.
using Addends = std::span<const float* const>;
inline constexpr size_t kMaxAddends = 16;

// `out` may be one of the addends.
void AddPairwise(Addends addends, std::span<float> out);

// One step of an optimizer, with g = gradient_scale * the sum of the addends:
//   SGD   m = momentum * m + g + decay * w         w -= rate * m
//   Adam  m += (1 - momentum) * (g - m)            w -= decay * w + rate * m / (sqrt(v) + epsilon)
//         v += variance_rate * (g * g - v)
// It uses no fused multiply-add, so every CPU gives the same bits.
struct UpdateRule {
  bool adam = true;
  float gradient_scale = 1;
  float rate = 0;
  float momentum = 0;
  float decay = 0;
  float variance_rate = 0;
  float epsilon = 0;
};
struct UpdatedArrays {
  std::span<float> weights;
  float* momentum;
  // Adam only.
  float* variance;
};
void UpdateWeights(const UpdateRule& rule, Addends gradients, const UpdatedArrays& arrays);

// average += share * (values - average), with the same bits on every CPU.
void MoveAverage(const float* values, float share, std::span<float> average);

// False for NaN.
bool AllWithin(std::span<const float> values, float limit);

}  // namespace hornbeam
