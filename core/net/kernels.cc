#include "core/net/kernels.h"

#include "core/net/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/net/kernels.cc"
#include "hwy/foreach_target.h"
// Only after foreach_target.h.
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr size_t kLanes = hn::MaxLanes(kTag);

HWY_INLINE Vector All(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector At(const float* values) { return hn::LoadU(kTag, values); }

// Values that decay would end up subnormal, where arithmetic is many times slower.
HWY_INLINE Vector ZeroIfTiny(Vector values) {
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(values), All(1e-15f)), values);
}

HWY_INLINE Vector BoundedExp(Vector values) {
  return hn::Exp(kTag, hn::Clamp(values, All(-30), All(30)));
}

// Replaces each vector by change(vector, row, column).
template <typename Change>
HWY_INLINE void Transform(Matrix values, Change change) {
  for (size_t row = 0; row < values.rows; ++row) {
    for (size_t column = 0; column < values.columns; column += kLanes) {
      float* const at = values.row(row) + column;
      hn::StoreU(change(At(at), row, column), kTag, at);
    }
  }
}

// Replaces each vector by change(vector, index).
template <typename Change>
HWY_INLINE void Transform(std::span<float> values, Change change) {
  for (size_t i = 0; i < values.size(); i += kLanes) {
    hn::StoreU(change(At(&values[i]), i), kTag, &values[i]);
  }
}

void Activate(v1::Activation activation, Matrix sums) {
  Transform(sums, [activation](Vector sum, size_t, size_t) HWY_ATTR {
    if (activation == v1::ACTIVATION_TANH) return hn::Tanh(kTag, sum);
    if (activation == v1::ACTIVATION_SIGMOID) {
      return hn::Div(All(1), hn::Add(All(1), BoundedExp(hn::Neg(sum))));
    }
    return hn::IfThenZeroElse(hn::Lt(sum, All(0)), sum);
  });
}

void MultiplyBySlope(v1::Activation activation, ConstMatrix activations, float scale,
                     Matrix deltas) {
  Transform(deltas, [&](Vector delta, size_t row, size_t column) HWY_ATTR {
    const Vector value = hn::Mul(At(activations.row(row) + column), All(scale));
    if (activation == v1::ACTIVATION_TANH) {
      return ZeroIfTiny(hn::Mul(delta, hn::NegMulAdd(value, value, All(1))));
    }
    if (activation == v1::ACTIVATION_SIGMOID) {
      return ZeroIfTiny(hn::Mul(delta, hn::NegMulAdd(value, value, value)));
    }
    return hn::IfThenElseZero(hn::Gt(value, All(0)), delta);
  });
}

void DropOut(uint64_t key, float rate, Matrix values) {
  const hn::RebindToUnsigned<Tag> words;
  const auto threshold = hn::Set(words, static_cast<uint32_t>(double{rate} * 0xffffffff));
  const Vector gain = All(1 / (1 - rate));
  Transform(values, [&](Vector value, size_t row, size_t column) HWY_ATTR {
    // MurmurHash3's finalizer over the value's index, with half of the key at each multiplication.
    auto hash = hn::Iota(words, static_cast<uint32_t>(row * values.stride + column + key));
    hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<16>(hash)), hn::Set(words, 0x85ebca6b));
    hash = hn::Add(hash, hn::Set(words, static_cast<uint32_t>(key >> 32)));
    hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<13>(hash)), hn::Set(words, 0xc2b2ae35));
    hash = hn::Xor(hash, hn::ShiftRight<16>(hash));
    return hn::IfThenZeroElse(hn::RebindMask(kTag, hn::Lt(hash, threshold)), hn::Mul(value, gain));
  });
}

void Exponentiate(std::span<float> values) {
  Transform(values, [](Vector value, size_t) HWY_ATTR { return BoundedExp(value); });
}

void TakeLogarithm(std::span<float> values) {
  Transform(values, [](Vector value, size_t) HWY_ATTR { return hn::Log(kTag, value); });
}

HWY_INLINE void AddRow(const float* a, const float* b, size_t columns, float* out) {
  for (size_t i = 0; i < columns; i += kLanes) {
    hn::StoreU(hn::Add(At(a + i), At(b + i)), kTag, out + i);
  }
}

void GatherSums(ConstMatrix table, ConstMatrix picks, const float* bias, Matrix out) {
  for (size_t row = 0; row < out.rows; ++row) {
    for (size_t i = 0; i < picks.columns; ++i) {
      const float* const picked = table.row(static_cast<int>(picks.row(row)[i]));
      AddRow(i == 0 ? bias : out.row(row), picked, out.columns, out.row(row));
    }
  }
}

void ScatterSums(ConstMatrix rows, ConstMatrix picks, Matrix table) {
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t i = 0; i < picks.columns; ++i) {
      float* const picked = table.row(static_cast<int>(picks.row(row)[i]));
      AddRow(picked, rows.row(row), rows.columns, picked);
    }
  }
}

template <size_t kVectors>
HWY_INLINE size_t SumRowsFrom(size_t column, ConstMatrix rows, bool accumulate, float* out) {
  for (; column + (kVectors - 1) * kLanes < rows.columns; column += kVectors * kLanes) {
    Vector sums[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      sums[v] = accumulate ? At(out + column + v * kLanes) : All(0);
    }
    for (size_t row = 0; row < rows.rows; ++row) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = hn::Add(sums[v], At(rows.row(row) + column + v * kLanes));
      }
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], kTag, out + column + v * kLanes);
  }
  return column;
}

void SumRows(ConstMatrix rows, bool accumulate, float* out) {
  SumRowsFrom<1>(SumRowsFrom<4>(0, rows, accumulate, out), rows, accumulate, out);
}

void ScaleBytes(std::span<const uint8_t> bytes, const ByteScaling& scaling, float* out) {
  const hn::Rebind<uint8_t, Tag> narrow;
  const hn::RebindToSigned<Tag> wide;
  const auto [scale, offset, limit] = scaling;
  for (size_t i = 0; i < bytes.size(); i += kLanes) {
    const Vector value = hn::ConvertTo(kTag, hn::PromoteTo(wide, hn::LoadU(narrow, &bytes[i])));
    const Vector scaled = hn::MulAdd(value, At(scale + i), At(offset + i));
    hn::StoreU(hn::Clamp(scaled, All(-limit), All(limit)), kTag, out + i);
  }
}

template <size_t kCount>
HWY_INLINE Vector PairwiseSum(const float* const* addends, size_t i) {
  if constexpr (kCount == 1) {
    return At(*addends + i);
  } else {
    return hn::Add(PairwiseSum<kCount / 2>(addends, i),
                   PairwiseSum<kCount / 2>(addends + kCount / 2, i));
  }
}

// Calls use(sum), where sum(i) is the vector of the addends' sums from index i on.
template <size_t kCount = kMaxAddends, typename Use>
HWY_INLINE void WithPairwiseSum(Addends addends, Use use) {
  if constexpr (kCount > 1) {
    if (addends.size() < kCount) return WithPairwiseSum<kCount / 2>(addends, use);
  }
  const float* arrays[kCount];
  std::copy_n(addends.begin(), kCount, arrays);
  use([&](size_t i) HWY_ATTR { return PairwiseSum<kCount>(arrays, i); });
}

HWY_FLATTEN void AddPairwise(Addends addends, std::span<float> out) {
  WithPairwiseSum(addends, [&](auto sum) HWY_ATTR {
    Transform(out, [&](Vector, size_t i) HWY_ATTR { return sum(i); });
  });
}

HWY_INLINE Vector SgdChange(const UpdateRule& rule, Vector gradient, Vector weight,
                            float* momentum) {
  const Vector push = hn::Add(gradient, hn::Mul(All(rule.decay), weight));
  const Vector velocity = ZeroIfTiny(hn::Add(hn::Mul(All(rule.momentum), At(momentum)), push));
  hn::StoreU(velocity, kTag, momentum);
  return hn::Mul(All(rule.rate), velocity);
}

HWY_INLINE Vector Toward(Vector from, Vector to, float share) {
  return hn::Add(from, hn::Mul(All(share), hn::Sub(to, from)));
}

HWY_INLINE Vector AdamChange(const UpdateRule& rule, Vector gradient, float* momentum,
                             float* variance) {
  const Vector mean = ZeroIfTiny(Toward(At(momentum), gradient, 1 - rule.momentum));
  const Vector square =
      hn::Max(Toward(At(variance), hn::Mul(gradient, gradient), rule.variance_rate), All(1e-24f));
  hn::StoreU(mean, kTag, momentum);
  hn::StoreU(square, kTag, variance);
  return hn::Div(hn::Mul(All(rule.rate), mean), hn::Add(hn::Sqrt(square), All(rule.epsilon)));
}

HWY_FLATTEN void UpdateWeights(const UpdateRule& shared_rule, Addends gradients,
                               const UpdatedArrays& arrays) {
  // Copies, which the stores cannot alias.
  const UpdateRule rule = shared_rule;
  float* const momentum = arrays.momentum;
  float* const variance = arrays.variance;
  WithPairwiseSum(gradients, [&](auto sum) HWY_ATTR {
    Transform(arrays.weights, [&](Vector weight, size_t i) HWY_ATTR {
      const Vector gradient = ZeroIfTiny(hn::Mul(sum(i), All(rule.gradient_scale)));
      const Vector change = rule.adam
                                ? hn::Add(AdamChange(rule, gradient, momentum + i, variance + i),
                                          hn::Mul(All(rule.decay), weight))
                                : SgdChange(rule, gradient, weight, momentum + i);
      return ZeroIfTiny(hn::Sub(weight, change));
    });
  });
}

void MoveAverage(const float* values, float share, std::span<float> average) {
  Transform(average, [=](Vector old, size_t i)
                         HWY_ATTR { return ZeroIfTiny(Toward(old, At(values + i), share)); });
}

bool AllWithin(std::span<const float> values, float limit) {
  for (size_t i = 0; i < values.size(); i += kLanes) {
    if (!hn::AllTrue(kTag, hn::Le(hn::Abs(At(&values[i])), All(limit)))) return false;
  }
  return true;
}

}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hornbeam {

// Calls the best target's version of the function `name`.
#define HB_DISPATCH(name) \
  HWY_EXPORT(name);       \
  return HWY_DYNAMIC_DISPATCH(name)

void Activate(v1::Activation activation, Matrix sums) { HB_DISPATCH(Activate)(activation, sums); }

void MultiplyBySlope(v1::Activation activation, ConstMatrix activations, float scale,
                     Matrix deltas) {
  HB_DISPATCH(MultiplyBySlope)(activation, activations, scale, deltas);
}

void DropOut(uint64_t key, float rate, Matrix values) { HB_DISPATCH(DropOut)(key, rate, values); }

void Exponentiate(std::span<float> values) { HB_DISPATCH(Exponentiate)(values); }

void TakeLogarithm(std::span<float> values) { HB_DISPATCH(TakeLogarithm)(values); }

void GatherSums(ConstMatrix table, ConstMatrix picks, const float* bias, Matrix out) {
  HB_DISPATCH(GatherSums)(table, picks, bias, out);
}

void ScatterSums(ConstMatrix rows, ConstMatrix picks, Matrix table) {
  HB_DISPATCH(ScatterSums)(rows, picks, table);
}

void SumRows(ConstMatrix rows, bool accumulate, float* out) {
  HB_DISPATCH(SumRows)(rows, accumulate, out);
}

void ScaleBytes(std::span<const uint8_t> bytes, const ByteScaling& scaling, float* out) {
  HB_DISPATCH(ScaleBytes)(bytes, scaling, out);
}

void AddPairwise(Addends addends, std::span<float> out) { HB_DISPATCH(AddPairwise)(addends, out); }

void UpdateWeights(const UpdateRule& rule, Addends gradients, const UpdatedArrays& arrays) {
  HB_DISPATCH(UpdateWeights)(rule, gradients, arrays);
}

void MoveAverage(const float* values, float share, std::span<float> average) {
  HB_DISPATCH(MoveAverage)(values, share, average);
}

bool AllWithin(std::span<const float> values, float limit) {
  HB_DISPATCH(AllWithin)(values, limit);
}

}  // namespace hornbeam
#endif
