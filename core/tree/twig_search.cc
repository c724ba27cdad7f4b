#include "core/tree/twig_search.h"

#include <cmath>
#include <utility>

#include "core/tree/simd_targets.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/tree/twig_search.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "core/tree/kernels-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {
namespace {

constexpr size_t kMostSamples = kLanes >= 8 ? 64 : 12 * kLanes;
// Loops run to one of a few fixed sizes, so that only the choice of size is hard to predict.
constexpr size_t PaddedSize(size_t count) {
  return count <= 4 ? 4 : count <= 16 ? (count + 3) / 4 * 4 : (count + 7) / 8 * 8;
}

// Sums stay under 2^50, so in a node that weighs this little one word holds both totals.
constexpr int kPackedWeightBits = 12;

HWY_INLINE Integers Pack(Integers weight, Integers sum) {
  return hn::Add(hn::ShiftLeft<kPackedWeightBits>(sum), weight);
}

void Load(const Sample* samples, TwigLanes& lanes) {
  constexpr hn::ScalableTag<uint32_t> kHalves;
  const Integers row_bytes = Set(lanes.row_bytes), label = Set(lanes.summed_label);
  const Integers first = Set(samples[0].row);
  const size_t count = lanes.count;
  for (size_t i = 0; i < PaddedSize(count); i += kLanes) {
    SampleVector some(samples + i);
    const Chosen real = hn::Lt(hn::Iota(kTotals, i), Set(count));
    some.row_and_weight = hn::IfThenElse(real, some.row_and_weight, first);
    const Integers weight = some.weight();
    const Integers sum = lanes.summed_label < 0
                             ? hn::IfThenElseZero(real, some.target)
                             : hn::IfThenElseZero(hn::Eq(some.target, label), weight);
    const auto offset =
        hn::MulEven(hn::BitCast(kHalves, some.row_and_weight), hn::BitCast(kHalves, row_bytes));
    hn::Store(hn::BitCast(kTotals, offset), kTotals, &lanes.offsets[i]);
    hn::Store(weight, kTotals, &lanes.weights[i]);
    hn::Store(sum, kTotals, &lanes.sums[i]);
    hn::Store(Pack(weight, sum), kTotals, &lanes.packed[i]);
  }
}

// Samples or levels. Their count is a multiple of four.
struct Items {
  const int64_t* places;
  const int64_t* weights;
  const int64_t* sums;
  // Null if the node is too heavy.
  const int64_t* packed;
  size_t count;
};

constexpr auto kSame = [](Integers a, Integers b) HWY_ATTR { return hn::Eq(a, b); };
constexpr auto kAbove = [](Integers a, Integers b) HWY_ATTR { return hn::Gt(a, b); };

// Sets totals[v] to the total of `amounts` over the items whose place stands in `relation` to
// own[v].
template <size_t kVectors, typename Relation>
HWY_INLINE void SumOne(Items items, const int64_t* amounts, const Integers* own, Relation relation,
                       Integers* totals) {
  HWY_UNROLL(4)
  for (size_t v = 0; v < kVectors; ++v) totals[v] = hn::Zero(kTotals);
  for (size_t four = 0; four < items.count; four += 4) {
    HWY_UNROLL(4)
    for (size_t j = 0; j < 4; ++j) {
      HWY_UNROLL(4)
      for (size_t v = 0; v < kVectors; ++v) {
        totals[v] =
            AddIf(relation(Set(items.places[four + j]), own[v]), totals[v], Set(amounts[four + j]));
      }
    }
  }
}

template <size_t kVectors, typename Relation, typename Use>
HWY_INLINE void SumForSome(Items items, const int64_t* places, size_t first, Relation relation,
                           Use& use) {
  Integers own[kVectors], weight[kVectors], sum[kVectors];
  HWY_UNROLL(4)
  for (size_t v = 0; v < kVectors; ++v) own[v] = LoadAt(places, first + v * kLanes);
  const bool packed = items.packed != nullptr;
  SumOne<kVectors>(items, packed ? items.packed : items.sums, own, relation, sum);
  if (packed) [[likely]] {
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      weight[v] = hn::And(sum[v], Set((1 << kPackedWeightBits) - 1));
      sum[v] = hn::ShiftRight<kPackedWeightBits>(sum[v]);
    }
  } else {
    SumOne<kVectors>(items, items.weights, own, relation, weight);
  }
  HWY_UNROLL(4)
  for (size_t v = 0; v < kVectors; ++v) use(first + v * kLanes, own[v], weight[v], sum[v]);
}

// Calls use(position, places, weight, sum) for each vector of `places`, with the totals of the
// items whose place stands in `relation` to them.
template <typename Relation, typename Use>
HWY_INLINE void SumRelated(Items items, std::span<const int64_t> places, Relation relation,
                           Use use) {
  size_t i = 0;
  for (; i + kLanes < places.size(); i += 2 * kLanes) {
    SumForSome<2>(items, places.data(), i, relation, use);
  }
  if (i < places.size()) SumForSome<1>(items, places.data(), i, relation, use);
}

// Finds a column's best candidate.
class Leader {
 public:
  HWY_INLINE explicit Leader(const TwigLanes& lanes)
      : weight_(hn::Set(kReals, lanes.weight)),
        sum_(hn::Set(kReals, lanes.sum)),
        fewest_(hn::Set(kReals, lanes.min_leaf)) {}

  HWY_INLINE void Offer(Integers place, Integers right_weight, Integers right_sum) {
    const Reals right = ToReals(right_weight);
    const Reals score = ScoreTwo(right, ToReals(right_sum), weight_, sum_);
    lanes_.Offer(place, score, hn::Ge(hn::Min(right, hn::Sub(weight_, right)), fewest_));
  }

  HWY_INLINE void Finish(TwigTrial& trial) const {
    const Reals best = hn::MaxOfLanes(kReals, lanes_.scores);
    const Chosen leads = hn::RebindMask(kTotals, hn::Eq(lanes_.scores, best));
    trial.score = hn::GetLane(best);
    trial.last_left = hn::ReduceMin(kTotals, hn::IfThenElse(leads, lanes_.places, Set(kNoPlace)));
  }

 private:
  Reals weight_, sum_, fewest_;
  PlaceLeader lanes_;
};

HWY_INLINE void ScanPlaces(const TwigLanes& lanes, Items items, std::span<const int64_t> places,
                           TwigTrial& trial) {
  Leader leader(lanes);
  SumRelated(items, places, kAbove,
             [&](size_t, Integers place, Integers weight, Integers sum)
                 HWY_ATTR { leader.Offer(place, weight, sum); });
  leader.Finish(trial);
}

// With the missing values on the right, and then on the left.
HWY_INLINE void ScanWithMissing(const TwigLanes& lanes, Items samples,
                                std::span<const int64_t> keys, TwigTrial& trial) {
  const Integers missing = Set(trial.column->missing_key);
  Integers missing_weight = hn::Zero(kTotals), missing_sum = missing_weight;
  for (size_t i = 0; i < samples.count; i += kLanes) {
    const Chosen is_missing = hn::Eq(LoadAt(samples.places, i), missing);
    missing_weight = AddIf(is_missing, missing_weight, LoadAt(samples.weights, i));
    missing_sum = AddIf(is_missing, missing_sum, LoadAt(samples.sums, i));
  }
  missing_weight = hn::SumOfLanes(kTotals, missing_weight);
  missing_sum = hn::SumOfLanes(kTotals, missing_sum);
  Leader first(lanes), second(lanes);
  SumRelated(samples, keys, kAbove,
             [&](size_t, Integers key, Integers weight, Integers sum) HWY_ATTR {
               first.Offer(key, weight, sum);
               second.Offer(key, hn::Sub(weight, missing_weight), hn::Sub(sum, missing_sum));
             });
  second.Finish(trial);
  const double score = trial.score;
  const int64_t last_left = trial.last_left;
  first.Finish(trial);
  trial.missing_left = score * lanes.gain_factor > trial.score * lanes.gain_factor;
  trial.score = trial.missing_left ? score : trial.score;
  trial.last_left = trial.missing_left ? last_left : trial.last_left;
}

// As LevelPlace does.
HWY_INLINE Integers PlaceLevels(const TwigLanes& lanes, const TwigColumn& column, Integers key,
                                Integers weight, Integers sum) {
  const Reals mean = hn::Sub(hn::Div(ToReals(sum), ToReals(weight)), hn::Set(kReals, lanes.centre));
  const Integers bits = hn::BitCast(kTotals, mean);
  const Integers ordered = hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), Set(kNoPlace)));
  return hn::Or(hn::AndNot(Set(column.level_mask), ordered), key);
}

HWY_INLINE void ScanFewLevels(const TwigLanes& lanes, Items samples, std::span<const int64_t> keys,
                              TwigTrial& trial) {
  TwigArray<int64_t> weights, sums, packed;
  size_t levels = 0;
  SumRelated(
      samples, keys, kSame, [&](size_t i, Integers key, Integers weight, Integers sum) HWY_ATTR {
        hn::Store(PlaceLevels(lanes, *trial.column, key, weight, sum), kTotals, &trial.places[i]);
        hn::Store(weight, kTotals, &weights[i]);
        hn::Store(sum, kTotals, &sums[i]);
        hn::Store(Pack(weight, sum), kTotals, &packed[i]);
        levels += hn::CountTrue(kTotals, hn::Gt(weight, hn::Zero(kTotals)));
      });
  trial.levels = levels;
  ScanPlaces(lanes,
             {trial.places.data(), weights.data(), sums.data(),
              samples.packed == nullptr ? nullptr : packed.data(), keys.size()},
             {trial.places.data(), keys.size()}, trial);
}

HWY_INLINE void ScanManyLevels(const TwigLanes& lanes, Items samples, TwigTrial& trial) {
  // The samples' shares of their levels add up to the number of levels.
  Reals shares = hn::Zero(kReals);
  SumRelated(
      samples, {samples.places, samples.count}, kSame,
      [&](size_t i, Integers key, Integers weight, Integers sum) HWY_ATTR {
        hn::Store(PlaceLevels(lanes, *trial.column, key, weight, sum), kTotals, &trial.places[i]);
        shares = hn::Add(shares, hn::Div(ToReals(LoadAt(samples.weights, i)), ToReals(weight)));
      });
  trial.levels = std::llrint(hn::ReduceSum(kReals, shares));
  samples.places = trial.places.data();
  ScanPlaces(lanes, samples, {samples.places, samples.count}, trial);
}

constexpr auto kEveryKey = [] {
  TwigArray<int64_t> keys{};
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = i;
  return keys;
}();

template <size_t kSize>
void SearchSized(const TwigLanes& lanes, std::span<TwigTrial* const> trials) {
  for (TwigTrial* const trial : trials) {
    const TwigColumn& column = *trial->column;
    for (size_t i = 0; i < kSize; i += kLanes) {
      const Integers bytes = hn::GatherOffset(
          kTotals, reinterpret_cast<const int64_t*>(column.keys), LoadAt(lanes.offsets.data(), i));
      hn::Store(hn::And(bytes, Set(column.key_mask)), kTotals, &trial->keys[i]);
    }
  }
  for (TwigTrial* const trial : trials) {
    const TwigColumn& column = *trial->column;
    const Items samples = {trial->keys.data(), lanes.weights.data(), lanes.sums.data(),
                           lanes.weight >> kPackedWeightBits == 0 ? lanes.packed.data() : nullptr,
                           kSize};
    const std::span<const int64_t> own_keys(trial->keys.data(), kSize);
    const std::span<const int64_t> every_key(kEveryKey.data(), (column.key_count + 7) / 8 * 8);
    const bool few = kSize > 8 && every_key.size() < kSize;
    trial->missing_left = false;
    trial->places_by_key = few;
    if (column.category) {
      few ? ScanFewLevels(lanes, samples, every_key, *trial)
          : ScanManyLevels(lanes, samples, *trial);
    } else if (column.key_count > column.missing_key) {
      ScanWithMissing(lanes, samples, own_keys, *trial);
    } else if (few) {
      ScanPlaces(lanes, samples, every_key, *trial);
    } else {
      ScanPlaces(lanes, samples, own_keys, *trial);
    }
  }
}

void Search(const TwigLanes& lanes, std::span<TwigTrial* const> trials) {
  static constexpr auto kBySize = []<size_t... kFours>(std::index_sequence<kFours...>) {
    return std::array{SearchSized<PaddedSize(4 * kFours + 4)>...};
  }(std::make_index_sequence<kMostSamples / 4>());
  kBySize[(lanes.count - 1) / 4](lanes, trials);
}

const TwigSearcher* Searcher() {
  static constexpr TwigSearcher kKernels = {kMostSamples, Load, Search};
  return &kKernels;
}

}  // namespace
}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hornbeam {

HWY_EXPORT(Searcher);

const TwigSearcher& TwigSearcher::Get() { return *HWY_DYNAMIC_DISPATCH(Searcher)(); }

}  // namespace hornbeam
#endif
