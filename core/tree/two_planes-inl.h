// The score of a candidate from two totals a side, for every kernel that needs it.
// NOLINTBEGIN: Highway includes this once for each instruction set.
#if defined(HORNBEAM_TWO_PLANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HORNBEAM_TWO_PLANES_INL_H_
#undef HORNBEAM_TWO_PLANES_INL_H_
#else
#define HORNBEAM_TWO_PLANES_INL_H_
#endif

#include <hwy/highway.h>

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

// The same from either side.
HWY_INLINE Reals ScoreTwo(Reals left, Reals left_sum, Reals weight, Reals sum) {
  const Reals right = hn::Sub(weight, left);
  const Reals gap = hn::Sub(hn::Mul(left_sum, right), hn::Mul(hn::Sub(sum, left_sum), left));
  return hn::Div(hn::Mul(gap, gap), hn::Mul(left, right));
}

}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
// NOLINTEND
