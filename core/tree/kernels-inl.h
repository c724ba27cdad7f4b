// What the tree's SIMD kernels share.
// NOLINTBEGIN: Highway includes this once for each instruction set.
#if defined(HORNBEAM_KERNELS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HORNBEAM_KERNELS_INL_H_
#undef HORNBEAM_KERNELS_INL_H_
#else
#define HORNBEAM_KERNELS_INL_H_
#endif

#include <hwy/highway.h>

#include <limits>
#include <span>

#include "core/tree/bag.h"

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<int32_t> kKeys;
inline constexpr hn::ScalableTag<int64_t> kTotals;
inline constexpr hn::ScalableTag<double> kReals;
inline constexpr size_t kKeyLanes = hn::MaxLanes(kKeys);
inline constexpr size_t kLanes = hn::MaxLanes(kReals);
using Integers = hn::Vec<decltype(kTotals)>;
using Reals = hn::Vec<decltype(kReals)>;
using Chosen = hn::Mask<decltype(kTotals)>;

inline constexpr int64_t kNoPlace = std::numeric_limits<int64_t>::max();

HWY_INLINE Integers Set(int64_t value) { return hn::Set(kTotals, value); }
HWY_INLINE Integers LoadAt(const int64_t* aligned, size_t at) {
  return hn::Load(kTotals, aligned + at);
}

// Keys are below 2^31, and signed comparisons are the ones that every CPU has.
HWY_INLINE const int32_t* Signed(const uint32_t* keys) {
  return reinterpret_cast<const int32_t*>(keys);
}
HWY_INLINE int32_t* Signed(uint32_t* keys) { return reinterpret_cast<int32_t*>(keys); }

// Totals are below 2^51, so adding the bits of 1.5 * 2^52 converts them exactly.
HWY_INLINE Reals ToReals(Integers totals) {
#if HWY_TARGET <= HWY_AVX3
  return hn::ConvertTo(kReals, totals);
#else
  const Reals magic = hn::Set(kReals, 0x1.8p52);
  return hn::Sub(hn::BitCast(kReals, hn::Add(totals, hn::BitCast(kTotals, magic))), magic);
#endif
}

template <typename Mask, typename Vector>
HWY_INLINE Vector AddIf(Mask chosen, Vector total, Vector more) {
#if HWY_TARGET <= HWY_AVX3
  return hn::MaskedAddOr(total, chosen, total, more);
#else
  return hn::Add(total, hn::IfThenElseZero(chosen, more));
#endif
}

// Keeps the best allowed candidate of each lane; of equals, that of the lowest place.
struct PlaceLeader {
  HWY_INLINE PlaceLeader() : scores(hn::Set(kReals, -1)), places(hn::Zero(kTotals)) {}

  HWY_INLINE void Offer(Integers place, Reals score, hn::Mask<decltype(kReals)> allowed) {
    const auto lower = hn::RebindMask(kReals, hn::Lt(place, places));
    const auto better =
        hn::And(allowed, hn::Or(hn::Gt(score, scores), hn::And(hn::Eq(score, scores), lower)));
    scores = hn::IfThenElse(better, score, scores);
    places = hn::IfThenElse(hn::RebindMask(kTotals, better), place, places);
  }

  Reals scores;
  Integers places;
};

// A sample in each lane.
struct SampleVector {
  HWY_INLINE explicit SampleVector(const Sample* samples) {
    hn::LoadInterleaved2(kTotals, reinterpret_cast<const int64_t*>(samples), row_and_weight,
                         target);
  }
  // Fewer samples than lanes. The rest are zero.
  HWY_INLINE explicit SampleVector(std::span<const Sample> few) {
    const auto* const words = reinterpret_cast<const int64_t*>(few.data());
    const size_t in_low = HWY_MIN(2 * few.size(), kLanes);
    const Integers low = hn::LoadN(kTotals, words, in_low);
    const Integers high = hn::LoadN(kTotals, words + in_low, 2 * few.size() - in_low);
    row_and_weight = hn::ConcatEven(kTotals, high, low);
    target = hn::ConcatOdd(kTotals, high, low);
  }

  HWY_INLINE Integers weight() const {
    return hn::BitCast(
        kTotals, hn::ShiftRight<32>(hn::BitCast(hn::ScalableTag<uint64_t>(), row_and_weight)));
  }
  // Writes the chosen ones, and then others up to a whole vector.
  HWY_INLINE void Store(Chosen chosen, Sample* to) const {
    hn::StoreInterleaved2(hn::Compress(row_and_weight, chosen), hn::Compress(target, chosen),
                          kTotals, reinterpret_cast<int64_t*>(to));
  }

  Integers row_and_weight, target;
};

// The score that SplitKernels::scan_two describes. It is the same from either side.
HWY_INLINE Reals ScoreTwo(Reals left, Reals left_sum, Reals weight, Reals sum) {
  const Reals right = hn::Sub(weight, left);
  const Reals gap = hn::Sub(hn::Mul(left_sum, right), hn::Mul(hn::Sub(sum, left_sum), left));
  return hn::Div(hn::Mul(gap, gap), hn::Mul(left, right));
}

}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
// NOLINTEND
