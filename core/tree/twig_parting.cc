#include "core/tree/twig_parting.h"

#include <bit>

#include "core/tree/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/tree/twig_parting.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "core/tree/kernels-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {
namespace {

template <typename Tag>
HWY_INLINE auto MaskAt(Tag tag, uint64_t bits, size_t at) {
  bits >>= at;
  return hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits));
}

TwigParting PartSamples(const TwigLanes& lanes, const TwigTrial& trial, Sample* samples,
                        Sample* left) {
  const TwigColumn& column = *trial.column;
  const Integers missing_key = Set(column.missing_key), last_left = Set(trial.last_left);
  const Integers stays_left = Set(trial.missing_left ? int64_t{column.missing_key} : -1);
  Integers weight = hn::Zero(kTotals), sum = weight, least = Set(kNoPlace);
  uint64_t right_bits = 0, missing_bits = 0;
  size_t on_right = 0;
  const size_t count = lanes.count;
  for (size_t i = 0; i < count; i += kLanes) {
    const Integers key = LoadAt(trial.keys.data(), i);
    Integers place = key;
    if (column.category) {
      place = trial.places_by_key ? hn::GatherIndex(kTotals, trial.places.data(), key)
                                  : LoadAt(trial.places.data(), i);
    }
    const Chosen real = hn::Lt(hn::Iota(kTotals, i), Set(count));
    const Chosen above = hn::And(hn::Gt(place, last_left), hn::Ne(key, stays_left));
    const Chosen goes_right = hn::And(real, above);
    right_bits |= hn::BitsFromMask(kTotals, goes_right) << i;
    missing_bits |= hn::BitsFromMask(kTotals, hn::And(real, hn::Eq(key, missing_key))) << i;
    weight = AddIf(goes_right, weight, LoadAt(lanes.weights.data(), i));
    sum = AddIf(goes_right, sum, LoadAt(lanes.sums.data(), i));
    least = hn::IfThenElse(goes_right, hn::Min(least, key), least);

    const SampleVector some(samples + i);
    some.Store(hn::Not(above), left + i - on_right);
    some.Store(above, samples + on_right);
    on_right += hn::CountTrue(kTotals, goes_right);
  }
  return {on_right,
          right_bits,
          missing_bits,
          hn::ReduceSum(kTotals, weight),
          hn::ReduceSum(kTotals, sum),
          static_cast<uint32_t>(hn::ReduceMin(kTotals, least))};
}

HWY_INLINE uint64_t BitsOfEqual(std::span<const uint32_t> keys, uint32_t key) {
  uint64_t bits = 0;
  size_t i = 0;
  do {
    const auto equal = hn::Eq(hn::Load(kKeys, Signed(keys.data()) + i), hn::Set(kKeys, key));
    bits |= hn::BitsFromMask(kKeys, equal) << i;
  } while ((i += kKeyLanes) < keys.size());
  return bits;
}

size_t ListKeys(const TwigLanes& lanes, const TwigTrial& trial, uint64_t chosen,
                std::span<const uint32_t> others, uint32_t* keys, uint64_t& matched) {
  size_t listed = 0;
  uint64_t found = 0;
  if (trial.column->key_count <= 64) {
    Integers set = hn::Zero(kTotals);
    for (size_t i = 0; i < lanes.count; i += kLanes) {
      const Integers bit = hn::Shl(Set(1), LoadAt(trial.keys.data(), i));
      set = hn::Or(set, hn::IfThenElseZero(MaskAt(kTotals, chosen, i), bit));
    }
    if constexpr (kLanes > 4) set = hn::Or(set, hn::Reverse(kTotals, set));
    if constexpr (kLanes > 2) set = hn::Or(set, hn::Reverse4(kTotals, set));
    if constexpr (kLanes > 1) set = hn::Or(set, hn::Reverse2(kTotals, set));
    for (uint64_t bits = hn::GetLane(set); bits != 0; bits &= bits - 1) {
      found |= BitsOfEqual(others, keys[listed++] = std::countr_zero(bits));
    }
    matched = found;
    return listed;
  }
  while (chosen != 0) {
    Integers least = Set(kNoPlace);
    for (size_t i = 0; i < lanes.count; i += kLanes) {
      least = hn::IfThenElse(MaskAt(kTotals, chosen, i),
                             hn::Min(least, LoadAt(trial.keys.data(), i)), least);
    }
    least = hn::MinOfLanes(kTotals, least);
    for (size_t i = 0; i < lanes.count; i += kLanes) {
      chosen &= ~(hn::BitsFromMask(kTotals, hn::Eq(LoadAt(trial.keys.data(), i), least)) << i);
    }
    found |= BitsOfEqual(others, keys[listed++] = hn::GetLane(least));
  }
  matched = found;
  return listed;
}

void ReadKeys(const TwigColumn& column, size_t row_bytes, std::span<const uint32_t> rows,
              uint32_t* keys) {
  size_t i = 0;
  do {
    const auto real = hn::Lt(hn::Iota(kKeys, i), hn::Set(kKeys, rows.size()));
    const auto row = hn::IfThenElseZero(real, hn::Load(kKeys, Signed(rows.data()) + i));
    const auto bytes = hn::GatherOffset(kKeys, reinterpret_cast<const int32_t*>(column.keys),
                                        hn::Mul(row, hn::Set(kKeys, row_bytes)));
    hn::Store(hn::And(bytes, hn::Set(kKeys, column.key_mask)), kKeys, Signed(keys) + i);
  } while ((i += kKeyLanes) < rows.size());
}

TwigComparison CompareKeys(std::span<const uint32_t> keys, uint32_t low, uint32_t high,
                           uint32_t missing) {
  TwigComparison bits = {};
  size_t i = 0;
  do {
    const auto key = hn::Load(kKeys, Signed(keys.data()) + i);
    bits.above_low |= hn::BitsFromMask(kKeys, hn::Gt(key, hn::Set(kKeys, low))) << i;
    bits.below_high |= hn::BitsFromMask(kKeys, hn::Lt(key, hn::Set(kKeys, high))) << i;
    bits.missing |= hn::BitsFromMask(kKeys, hn::Eq(key, hn::Set(kKeys, missing))) << i;
  } while ((i += kKeyLanes) < keys.size());
  return bits;
}

size_t PartRows(std::span<uint32_t> rows, uint64_t right, uint32_t* left) {
  size_t i = 0, on_right = 0;
  do {
    const auto some = hn::Load(kKeys, Signed(rows.data()) + i);
    const auto goes_right = MaskAt(kKeys, right, i);
    hn::StoreU(hn::CompressNot(some, goes_right), kKeys, Signed(left) + i - on_right);
    hn::StoreU(hn::Compress(some, goes_right), kKeys, Signed(rows.data()) + on_right);
    on_right += hn::CountTrue(kKeys, goes_right);
  } while ((i += kKeyLanes) < rows.size());
  return on_right;
}

const TwigParter* Parter() {
  static constexpr TwigParter kKernels = {PartSamples, ListKeys, ReadKeys, CompareKeys, PartRows};
  return &kKernels;
}

}  // namespace
}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hornbeam {

HWY_EXPORT(Parter);

const TwigParter& TwigParter::Get() { return *HWY_DYNAMIC_DISPATCH(Parter)(); }

}  // namespace hornbeam
#endif
