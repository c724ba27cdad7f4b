#include "core/tree/split_kernels.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/tree/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/tree/split_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "core/tree/kernels-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {
namespace {

KeyRange Range(const uint32_t* keys, size_t count) {
  const auto first = hn::Set(kKeys, keys[0]);
  auto least = first, most = first;
  for (size_t i = 0; i < count; i += kKeyLanes) {
    const auto some = hn::IfThenElse(hn::FirstN(kKeys, std::min(count - i, kKeyLanes)),
                                     hn::LoadU(kKeys, Signed(keys) + i), first);
    least = hn::Min(least, some);
    most = hn::Max(most, some);
  }
  return {static_cast<uint32_t>(hn::ReduceMin(kKeys, least)),
          static_cast<uint32_t>(hn::ReduceMax(kKeys, most))};
}

void Rotate(uint32_t* keys, size_t count, KeyRange range) {
  constexpr hn::ScalableTag<uint32_t> kUnsigned;
  for (size_t i = 0; i < count; i += kKeyLanes) {
    const auto some = hn::LoadU(kUnsigned, keys + i);
    hn::StoreU(
        hn::IfThenElse(hn::Eq(some, hn::Set(kUnsigned, range.most)),
                       hn::Set(kUnsigned, range.least), hn::Add(some, hn::Set(kUnsigned, 1))),
        kUnsigned, keys + i);
  }
}

void CompareRows(const uint8_t* rows, size_t row_bytes, std::span<const Sample> samples,
                 uint8_t* differences) {
  constexpr hn::CappedTag<uint8_t, 32> kBytes;
  for (size_t at = 0; at < row_bytes; at += hn::Lanes(kBytes)) {
    const auto first = hn::LoadU(kBytes, rows + samples[0].row * row_bytes + at);
    auto differing = hn::Zero(kBytes);
    for (const Sample& sample : samples.subspan(1)) {
      differing =
          hn::Or(differing, hn::Xor(first, hn::LoadU(kBytes, rows + sample.row * row_bytes + at)));
    }
    hn::StoreU(differing, kBytes, differences + at);
  }
}

size_t Find(const uint32_t* values, size_t count, uint32_t value) {
  for (size_t i = 0; i < count; i += kKeyLanes) {
    const auto equal = hn::Eq(hn::LoadU(kKeys, Signed(values) + i), hn::Set(kKeys, value));
    if (!hn::AllFalse(kKeys, equal)) return i + hn::FindKnownFirstTrue(kKeys, equal);
  }
  return count;
}

void CountSmaller(const uint32_t* keys, size_t count, uint32_t* slots) {
  auto* const out = reinterpret_cast<int32_t*>(slots);
  for (size_t i = 0; i < count; i += 2 * kKeyLanes) {
    const auto low = hn::LoadU(kKeys, Signed(keys) + i);
    const auto high = hn::LoadU(kKeys, Signed(keys) + i + kKeyLanes);
    auto below_low = hn::Zero(kKeys), below_high = below_low;
    for (size_t j = 0; j < count; ++j) {
      const auto other = hn::Set(kKeys, keys[j]);
      below_low = hn::Sub(below_low, hn::BroadcastSignBit(hn::Sub(other, low)));
      below_high = hn::Sub(below_high, hn::BroadcastSignBit(hn::Sub(other, high)));
    }
    hn::StoreU(below_low, kKeys, out + i);
    hn::StoreU(below_high, kKeys, out + i + kKeyLanes);
  }
}

size_t CountDistinct(const uint32_t* keys, size_t count, KeyRange range, uint8_t* marks,
                     uint64_t* words, uint32_t* slots) {
  const size_t word_count = (range.most - range.least) / 64 + 1;
  // Close keys would queue up on one word, so they mark bytes, which needs no read.
  if (word_count * 4 <= count) {
    constexpr hn::ScalableTag<uint8_t> kBytes;
    for (size_t i = 0; i < count; ++i) marks[keys[i] - range.least] = 1;
    for (size_t word = 0; word < word_count; ++word) {
      uint64_t bits = 0;
      for (size_t bit = 0; bit < 64; bit += hn::Lanes(kBytes)) {
        uint8_t* const at = marks + word * 64 + bit;
        bits |= hn::BitsFromMask(kBytes, hn::Ne(hn::LoadU(kBytes, at), hn::Zero(kBytes))) << bit;
        hn::StoreU(hn::Zero(kBytes), kBytes, at);
      }
      words[word] = bits;
    }
  } else {
    std::fill_n(words, word_count, 0);
    for (size_t i = 0; i < count; ++i) {
      const uint32_t offset = keys[i] - range.least;
      words[offset / 64] |= uint64_t{1} << (offset % 64);
    }
  }
  auto* const before = reinterpret_cast<uint64_t*>(words + word_count);
  size_t distinct = 0;
  for (size_t word = 0; word < word_count; ++word) {
    before[word] = distinct;
    distinct += hwy::PopCount(words[word]);
  }
  for (size_t i = 0; i < count; ++i) {
    const uint32_t offset = keys[i] - range.least;
    const uint64_t below = words[offset / 64] & ((uint64_t{1} << (offset % 64)) - 1);
    slots[i] = before[offset / 64] + hwy::PopCount(below);
  }
  return distinct;
}

// Returns the running totals of the next slots of a plane.
HWY_INLINE Reals Running(const int64_t* cells, Reals& carry) {
  auto sums = hn::LoadU(kTotals, cells);
  if constexpr (kLanes > 1) sums = hn::Add(sums, hn::SlideUpLanes(kTotals, sums, 1));
  if constexpr (kLanes > 2) sums = hn::Add(sums, hn::SlideUpLanes(kTotals, sums, 2));
  if constexpr (kLanes > 4) sums = hn::Add(sums, hn::SlideUpLanes(kTotals, sums, 4));
  const Reals local = ToReals(sums);
  const Reals running = hn::Add(local, carry);
  carry = hn::Add(carry, hn::BroadcastLane<kLanes - 1>(local));
  return running;
}

// The same, and zeroes those slots.
HWY_INLINE Reals TakeRunning(int64_t* cells, Reals& carry) {
  const Reals running = Running(cells, carry);
  hn::StoreU(hn::Zero(kTotals), kTotals, cells);
  return running;
}

// Keeps the best allowed candidate of each lane.
class Leader {
 public:
  HWY_INLINE Leader(const Planes& planes, const NodeStats& node)
      : draws_(planes.draws),
        fewest_(hn::Set(kReals, planes.min_leaf)),
        most_(hn::Set(kReals, (planes.draws ? node.draws : node.weight) - planes.min_leaf)) {}

  HWY_INLINE void Offer(size_t slot, Reals left_weight, Reals score) {
    const Reals left = draws_ ? TakeRunning(draws_ + slot, carry_) : left_weight;
    const auto allowed = hn::And(hn::Ge(left, fewest_), hn::Le(left, most_));
    const auto better = hn::And(allowed, hn::Gt(score, scores_));
    scores_ = hn::IfThenElse(better, score, scores_);
    slots_ = hn::IfThenElse(better, next_slots_, slots_);
    next_slots_ = hn::Add(next_slots_, hn::Set(kReals, kLanes));
  }

  HWY_INLINE SlotScore Best() const {
    const Reals best = hn::MaxOfLanes(kReals, scores_);
    const Reals slots = hn::IfThenElse(hn::Eq(scores_, best), slots_, next_slots_);
    return {hn::GetLane(best), static_cast<uint32_t>(hn::ReduceMin(kReals, slots))};
  }

 private:
  int64_t* draws_;
  Reals fewest_, most_;
  Reals carry_ = hn::Zero(kReals);
  Reals scores_ = hn::Set(kReals, -1);
  Reals slots_ = hn::Zero(kReals);
  Reals next_slots_ = hn::Iota(kReals, 0);
};

SlotScore ScanTwo(const Planes& planes, const NodeStats& node) {
  const bool regression = node.classes.empty();
  const Reals weight = hn::Set(kReals, node.weight);
  const Reals sum = hn::Set(kReals, regression ? node.sum : node.classes[1].weight);
  int64_t* const first = planes.plane(0);
  int64_t* const second = planes.plane(1);
  Reals first_carry = hn::Zero(kReals), second_carry = first_carry;
  Leader leader(planes, node);
  for (size_t slot = 0, slots = planes.slots; slot < slots; slot += kLanes) {
    const Reals left_sum = TakeRunning(second + slot, second_carry);
    Reals left = TakeRunning(first + slot, first_carry);
    if (!regression) left = hn::Add(left, left_sum);
    leader.Offer(slot, left, ScoreTwo(left, left_sum, weight, sum));
  }
  return leader.Best();
}

// What scan_gini's score needs, gathered class by class.
struct GiniSides {
  HWY_INLINE GiniSides() : left(hn::Zero(kReals)), left_squares(left), right_squares(left) {}

  HWY_INLINE void Add(Reals on_left, Reals on_right) {
    left = hn::Add(left, on_left);
    left_squares = hn::Add(left_squares, hn::Mul(on_left, on_left));
    right_squares = hn::Add(right_squares, hn::Mul(on_right, on_right));
  }
  HWY_INLINE Reals Score(Reals weight) const {
    const Reals right = hn::Sub(weight, left);
    const Reals both = hn::Add(hn::Mul(left_squares, right), hn::Mul(right_squares, left));
    return hn::Div(both, hn::Mul(left, right));
  }

  Reals left, left_squares, right_squares;
};

// Each class's weight on the two sides of the candidates, a vector of slots at a time.
class ClassSides {
 public:
  HWY_INLINE ClassSides(const Planes& planes, const NodeStats& node, double* carries)
      : planes_(planes), classes_(node.classes), carries_(carries) {
    for (size_t i = 0; i < classes_.size(); ++i) {
      hn::StoreU(hn::Zero(kReals), kReals, carries + 2 * i * kLanes);
      hn::StoreU(hn::Set(kReals, classes_[i].weight), kReals, carries + (2 * i + 1) * kLanes);
    }
  }

  // Calls add(on_left, on_right) for each class. Slots must come in order.
  template <bool kZeroPlanes, typename Add>
  HWY_INLINE void At(size_t slot, Add add) const {
    double* state = carries_;
    for (const ClassWeight& entry : classes_) {
      Reals carry = hn::LoadU(kReals, state);
      int64_t* const cells = planes_.plane(entry.label) + slot;
      const Reals on_left = kZeroPlanes ? TakeRunning(cells, carry) : Running(cells, carry);
      add(on_left, hn::Sub(hn::LoadU(kReals, state + kLanes), on_left));
      hn::StoreU(carry, kReals, state);
      state += 2 * kLanes;
    }
  }

 private:
  Planes planes_;
  std::span<const ClassWeight> classes_;
  double* carries_;
};

SlotScore ScanGini(const Planes& planes, const NodeStats& node, double* carries) {
  const Reals weight = hn::Set(kReals, node.weight);
  const ClassSides classes(planes, node, carries);
  Leader leader(planes, node);
  for (size_t slot = 0, slots = planes.slots; slot < slots; slot += kLanes) {
    GiniSides sides;
    classes.At<true>(slot,
                     [&](Reals on_left, Reals on_right) HWY_ATTR { sides.Add(on_left, on_right); });
    leader.Offer(slot, sides.left, sides.Score(weight));
  }
  return leader.Best();
}

// x log2 x, to within this share of x. For m from 1 to 2, log2 m is taken as a cubic in m.
constexpr double kRoughError = 7e-4;
HWY_INLINE Reals RoughInformation(Reals x) {
  const Integers bits = hn::BitCast(kTotals, x);
  const Reals m = hn::BitCast(kReals, hn::OrAnd(hn::BitCast(kTotals, hn::Set(kReals, 1)), bits,
                                                Set((int64_t{1} << 52) - 1)));
  const auto biased = hn::ShiftRight<52>(hn::BitCast(hn::ScalableTag<uint64_t>(), bits));
  Reals log = hn::MulAdd(m, hn::Set(kReals, 0.158247), hn::Set(kReals, -1.051868));
  log = hn::MulAdd(m, log, hn::Set(kReals, 3.047874));
  log = hn::MulAdd(
      m, log, hn::Add(ToReals(hn::BitCast(kTotals, biased)), hn::Set(kReals, -2.153616 - 1023)));
  return hn::Mul(x, log);
}

double BoundEntropy(const Planes& planes, const NodeStats& node, double* carries) {
  const Reals weight = hn::Set(kReals, node.weight);
  Reals before = RoughInformation(weight);
  for (const ClassWeight& entry : node.classes)
    before = hn::Sub(before, RoughInformation(hn::Set(kReals, entry.weight)));
  const ClassSides by_class(planes, node, carries);
  Reals least = before;
  for (size_t slot = 0; slot < planes.slots; slot += kLanes) {
    Reals left = hn::Zero(kReals), classes = left;
    by_class.At<false>(slot, [&](Reals on_left, Reals on_right) HWY_ATTR {
      left = hn::Add(left, on_left);
      classes = hn::Add(classes, hn::Add(RoughInformation(on_left), RoughInformation(on_right)));
    });
    const Reals sides = hn::Add(RoughInformation(left), RoughInformation(hn::Sub(weight, left)));
    least = hn::Min(least, hn::Sub(sides, classes));
  }
  // The terms' arguments add up to four times the node's weight.
  return hn::GetLane(before) - hn::ReduceMin(kReals, least) + 4 * kRoughError * node.weight;
}

void PlaceInEachOrder(const LevelOrders& orders) {
  for (size_t level = 0; level < orders.slots.size(); ++level) {
    const double* const weights = orders.weights + level * orders.width;
    Reals total = hn::Zero(kReals);
    for (size_t i = 0; i < orders.width; i += kLanes)
      total = hn::Add(total, hn::Load(kReals, weights + i));
    total = hn::SumOfLanes(kReals, total);
    for (size_t i = 0; i < kMaxLevelOrders; i += kLanes) {
      const Integers share = hn::BitCast(kTotals, hn::Div(hn::Load(kReals, weights + i), total));
      hn::Store(hn::Or(hn::AndNot(hn::Set(kTotals, orders.slot_mask), share),
                       hn::Set(kTotals, orders.slots[level])),
                kTotals, orders.places + level * kMaxLevelOrders + i);
    }
  }
}

// `places` is the first level's, for the orders in the lanes.
HWY_INLINE GiniSides SidesUpTo(const LevelOrders& orders, const int64_t* places,
                               Integers last_left) {
  constexpr size_t kAtOnce = 4;
  GiniSides sides;
  for (size_t first = 0; first < orders.classes.size(); first += kAtOnce) {
    Reals right[kAtOnce];
    HWY_UNROLL(4)
    for (Reals& weight : right) weight = hn::Zero(kReals);
    const double* weights = orders.weights + first;
    for (size_t level = 0; level < orders.slots.size(); ++level, weights += orders.width) {
      const auto above = hn::RebindMask(
          kReals, hn::Gt(hn::Load(kTotals, places + level * kMaxLevelOrders), last_left));
      HWY_UNROLL(4)
      for (size_t i = 0; i < kAtOnce; ++i)
        right[i] = AddIf(above, right[i], hn::Set(kReals, weights[i]));
    }
    HWY_UNROLL(4)
    for (size_t i = 0; i < kAtOnce; ++i) {
      const int64_t both = first + i < orders.classes.size() ? orders.classes[first + i].weight : 0;
      sides.Add(hn::Sub(hn::Set(kReals, both), right[i]), right[i]);
    }
  }
  return sides;
}

OrderScore ScanOrders(const LevelOrders& orders) {
  PlaceInEachOrder(orders);
  const Reals weight = hn::Set(kReals, orders.node_weight),
              fewest = hn::Set(kReals, orders.min_leaf);
  const size_t count = std::min(orders.classes.size(), kMaxLevelOrders);
  alignas(64) std::array<double, kMaxLevelOrders> scores;
  alignas(64) std::array<int64_t, kMaxLevelOrders> last_left;
  for (size_t first = 0; first < count; first += kLanes) {
    PlaceLeader leader;
    for (size_t level = 0; level < orders.slots.size(); ++level) {
      const Integers place = hn::Load(kTotals, orders.places + level * kMaxLevelOrders + first);
      const GiniSides sides = SidesUpTo(orders, orders.places + first, place);
      leader.Offer(place, sides.Score(weight),
                   hn::Ge(hn::Min(sides.left, hn::Sub(weight, sides.left)), fewest));
    }
    hn::Store(leader.scores, kReals, &scores[first]);
    hn::Store(leader.places, kTotals, &last_left[first]);
  }
  size_t best = 0;
  for (size_t order = 1; order < count; ++order) best = scores[order] > scores[best] ? order : best;
  return {scores[best], best, last_left[best]};
}

const SplitKernels* Kernels() {
  static constexpr SplitKernels kKernels = {4 * kKeyLanes, Range,        Rotate,        CompareRows,
                                            Find,          CountSmaller, CountDistinct, ScanTwo,
                                            ScanGini,      BoundEntropy, ScanOrders};
  return &kKernels;
}

}  // namespace
}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hornbeam {

HWY_EXPORT(Kernels);

const SplitKernels& SplitKernels::Get() { return *HWY_DYNAMIC_DISPATCH(Kernels)(); }

}  // namespace hornbeam
#endif
