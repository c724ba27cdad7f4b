#include "core/tree/sample_kernels.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/tree/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/tree/sample_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "core/tree/kernels-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<uint32_t> kValues;
// A value for each sample of a SampleVector.
constexpr hn::Rebind<uint32_t, decltype(kTotals)> kSampleValues;

// Calls body(position, samples, real) for each vector of samples. Lanes past the last have no
// weight and no target.
template <typename Body>
HWY_INLINE void ForEachVector(std::span<const Sample> samples, Body body) {
  size_t i = 0;
  for (; i + kLanes <= samples.size(); i += kLanes) body(i, SampleVector(&samples[i]), kLanes);
  if (i < samples.size()) body(i, SampleVector(samples.subspan(i)), samples.size() - i);
}

SampleTotals AddUp(std::span<const Sample> samples) {
  Integers weight = hn::Zero(kTotals), target = weight, ones = weight;
  ForEachVector(samples, [&](size_t, SampleVector some, size_t) HWY_ATTR {
    weight = hn::Add(weight, some.weight());
    target = hn::Add(target, some.target);
    ones = AddIf(hn::Eq(some.target, hn::Set(kTotals, 1)), ones, some.weight());
  });
  return {hn::ReduceSum(kTotals, weight), hn::ReduceSum(kTotals, target),
          hn::ReduceSum(kTotals, ones)};
}

double AddSquares(std::span<const Sample> samples, double mean) {
  // A sample adds to the same one of these whatever the width of a vector.
  alignas(64) std::array<double, 8> sums{};
  ForEachVector(samples, [&](size_t i, SampleVector some, size_t) HWY_ATTR {
    const Reals weight = ToReals(some.weight());
    const Reals gap = hn::Sub(ToReals(some.target), hn::Mul(hn::Set(kReals, mean), weight));
    double* const sum = &sums[kLanes == sums.size() ? 0 : i % sums.size()];
    const Reals square = hn::Div(hn::Mul(gap, gap), hn::Max(weight, hn::Set(kReals, 1)));
    hn::Store(hn::Add(hn::Load(kReals, sum), square), kReals, sum);
  });
  return ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

HWY_INLINE Chosen GoRight(hn::Vec<decltype(kSampleValues)> values, RightRange right) {
  const auto distance = hn::Sub(values, hn::Set(kSampleValues, right.first));
  return hn::Lt(hn::PromoteTo(kTotals, distance), hn::Set(kTotals, right.span));
}

SideSurvey Survey(std::span<const Sample> samples, const uint32_t* values, RightRange right) {
  Integers weight = hn::Zero(kTotals), right_weight = weight;
  const auto first = hn::Set(kSampleValues, values[0]);
  auto nearest = hn::Set(kSampleValues, std::numeric_limits<uint32_t>::max()), highest = first;
  ForEachVector(samples, [&](size_t i, SampleVector some, size_t real) HWY_ATTR {
    const auto own = real == kLanes ? hn::LoadU(kSampleValues, values + i)
                                    : hn::LoadNOr(first, kSampleValues, values + i, real);
    weight = hn::Add(weight, some.weight());
    right_weight = AddIf(GoRight(own, right), right_weight, some.weight());
    nearest = hn::Min(nearest, hn::Sub(own, hn::Set(kSampleValues, right.first)));
    highest = hn::Max(highest, own);
  });
  return {hn::ReduceSum(kTotals, hn::Sub(hn::Add(right_weight, right_weight), weight)),
          hn::ReduceMin(kSampleValues, nearest), hn::ReduceMax(kSampleValues, highest)};
}

// Parts the items from `done` on, one at a time, and brings the right side back from `spare`.
template <typename T>
HWY_INLINE size_t FinishParting(std::span<T> items, size_t done, const uint32_t* values,
                                RightRange right, std::span<T> spare) {
  size_t on_right = spare.size();
  for (size_t i = done; i < items.size(); ++i) {
    // Each is written to both sides and only one advances, so there is nothing to predict.
    const T item = items[i];
    items[i - on_right] = spare.data()[on_right] = item;
    on_right += right.Has(values[i]) ? 1 : 0;
  }
  std::copy_n(spare.data(), on_right, items.end() - on_right);
  return items.size() - on_right;
}

size_t PartSamples(std::span<Sample> samples, const uint32_t* values, RightRange right,
                   Sample* spare) {
  size_t i = 0, on_right = 0;
  for (; i + kLanes <= samples.size(); i += kLanes) {
    const SampleVector some(&samples[i]);
    const Chosen goes_right = GoRight(hn::LoadU(kSampleValues, values + i), right);
    some.Store(hn::Not(goes_right), &samples[i - on_right]);
    some.Store(goes_right, spare + on_right);
    on_right += hn::CountTrue(kTotals, goes_right);
  }
  return FinishParting(samples, i, values, right, {spare, on_right});
}

size_t PartRows(std::span<uint32_t> rows, const uint32_t* values, RightRange right,
                uint32_t* spare) {
  size_t i = 0, on_right = 0;
  for (; i + kKeyLanes <= rows.size(); i += kKeyLanes) {
    const auto some = hn::LoadU(kValues, &rows[i]);
    const auto distance = hn::Sub(hn::LoadU(kValues, values + i), hn::Set(kValues, right.first));
    const auto goes_right = hn::Lt(distance, hn::Set(kValues, right.span));
    hn::StoreU(hn::CompressNot(some, goes_right), kValues, &rows[i - on_right]);
    hn::StoreU(hn::Compress(some, goes_right), kValues, spare + on_right);
    on_right += hn::CountTrue(kValues, goes_right);
  }
  return FinishParting(rows, i, values, right, {spare, on_right});
}

const SampleKernels* OverSamples() {
  static constexpr SampleKernels kKernels = {AddUp, AddSquares, Survey, PartSamples, PartRows};
  return &kKernels;
}

}  // namespace
}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hornbeam {

HWY_EXPORT(OverSamples);

const SampleKernels& SampleKernels::Get() { return *HWY_DYNAMIC_DISPATCH(OverSamples)(); }

}  // namespace hornbeam
#endif
