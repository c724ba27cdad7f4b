#include "core/tree/split_search.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "core/tree/class_sweep.h"

namespace hornbeam {

namespace {

// Below these, condensing costs more than it saves.
constexpr size_t kLeastToMerge = 48;
constexpr size_t kLeastToBound = 384;
constexpr size_t kLeastSpanToBound = 4096;

}  // namespace

SplitSearch::SplitSearch(const Bag& bag, const v1::TreeOptions& options)
    : bag_(bag),
      options_(options),
      scan_(bag, options),
      summarizer_(bag),
      condenser_(bag, options.min_samples_leaf()) {}

void SplitSearch::StartNode(std::span<const Sample> samples, const NodeStats& stats) {
  samples_ = samples;
  stats_ = &stats;
  impurity_.reset();
  scan_.StartNode(stats);
  condenser_.StartNode(samples, stats);
}

uint32_t SplitSearch::Try(std::span<const NodeColumn> columns, Cut& best) {
  uint32_t constant = 0;
  for (size_t i = 0; i < columns.size() && !best.perfect; ++i) {
    ranked_ = columns[i].ranked;
    column_ = columns[i].index;
    const bool varies = TryColumn(*ranked_, columns[i].keys, best);
    constant |= static_cast<uint32_t>(!varies) << i;
  }
  return constant;
}

bool SplitSearch::TryColumn(const RankedColumn& column, KeyView keys, Cut& best) {
  const size_t count = samples_.size();
  const Slots own_slots = {samples_, column.key_count(), column.key_count(), nullptr, 0, keys};
  Condensed keyed;
  if (count >= kLeastToMerge && column.common_key() && !scan_.counts_draws() &&
      !options_.multiway()) {
    keyed = condenser_.MergeKey(keys, *column.common_key());
    if (keyed.samples.empty()) return false;
  } else if (column.key_count() <= count &&
             (column.is_category() ||
              (!column.has_missing() && !IsWorthBounding(count, column.key_count())))) {
    // With few keys for the node's size, each can be its own slot, and they are read only once.
    if (IsConstant(samples_, keys)) return false;
    column.is_category() ? TryLevels(own_slots, best)
                         : Offer(own_slots, scan_.Scan(own_slots), false, best);
    return true;
  } else {
    keyed = {samples_, {keys_.Reserve(count), count}};
    own_slots.ForEach(
        [out = keyed.keys.data()](const Sample&, size_t key) mutable { *out++ = key; });
  }

  const KeyRange range = kernels_.range(keyed.keys.data(), keyed.keys.size());
  if (range.least == range.most) return false;
  if (column.is_category()) {
    TryLevels(mapper_.Map(keyed.samples, keyed.keys, range), best);
    return true;
  }
  TryThresholds(keyed, range, false, best);
  if (range.most == column.missing_key()) {
    // Again, with the missing key moved from last to first.
    kernels_.rotate(keyed.keys.data(), keyed.keys.size(), range);
    TryThresholds(keyed, kernels_.range(keyed.keys.data(), keyed.keys.size()), true, best);
  }
  return true;
}

bool SplitSearch::IsWorthBounding(size_t samples, size_t key_span) const {
  return samples >= kLeastToBound && key_span >= kLeastSpanToBound && !scan_.uses_entropy() &&
         !scan_.counts_draws() && stats_->classes.size() * stats_->classes.size() <= samples;
}

void SplitSearch::TryThresholds(Condensed keyed, KeyRange range, bool missing_left, Cut& best) {
  const bool bounded = IsWorthBounding(keyed.samples.size(), range.most - range.least + 1);
  if (bounded) keyed = condenser_.DropHopeless(keyed.samples, keyed.keys, range, best.score);
  const Slots slots = mapper_.Map(keyed.samples, keyed.keys, range);
  Offer(slots, bounded ? scan_.ScanShortlist(slots) : scan_.Scan(slots), missing_left, best);
}

void SplitSearch::Offer(const Slots& slots, SlotScore candidate, bool missing_left, Cut& best) {
  // Missing values alone on the left mirror a candidate that the first pass had.
  if (candidate.score < 0 || (missing_left && candidate.slot == 0)) return;
  const double score = Score(slots, candidate);
  if (score <= best.score) return;
  Take(score, candidate.score, best);
  const uint32_t key =
      slots.keys == nullptr
          ? candidate.slot + slots.base
          : slots.keys[kernels_.find(slots.of_sample, slots.samples.size(), candidate.slot)];
  best.last_left_key = missing_left ? key - 1 : key;
  best.missing_left = missing_left;
}

void SplitSearch::TryLevels(const Slots& slots, Cut& best) {
  if (options_.multiway()) return TryBranchPerLevel(slots, best);
  if (stats_->classes.size() <= 2) {
    return TryLevelOrder(slots, stats_->classes.empty() ? 0 : stats_->classes[1].label, best);
  }
  auto heaviest = stats_->classes;
  if (heaviest.size() > kMaxLevelOrders) {
    std::ranges::stable_sort(heaviest, std::greater(), &ClassWeight::weight);
    heaviest.resize(kMaxLevelOrders);
  }
  for (const ClassWeight& entry : heaviest) TryLevelOrder(slots, entry.label, best);
}

void SplitSearch::TryLevelOrder(const Slots& slots, uint32_t label, Cut& best) {
  const Planes planes = scan_.TallyTwo(slots, label);
  const std::span<const uint32_t> order = OrderLevels(planes);
  SlotScore candidate;
  double score = 0;
  if (scan_.has_two_planes()) {
    candidate = scan_.ScanReordered(planes, order);
    score = candidate.score;
  } else {
    std::fill_n(planes.cells, (planes.draws == nullptr ? 2 : 3) * planes.stride, 0);
    uint32_t* const position_of = by_slot_.Reserve(slots.count);
    for (size_t i = 0; i < order.size(); ++i) position_of[order[i]] = i;
    uint32_t* const positions = positions_.Reserve(slots.samples.size());
    slots.ForEach(
        [=, out = positions](const Sample&, size_t slot) mutable { *out++ = position_of[slot]; });
    const Slots ordered = {slots.samples, order.size(), order.size(), positions};
    candidate = scan_.Scan(ordered);
    if (candidate.score >= 0) score = Score(ordered, candidate);
  }
  if (candidate.score < 0 || score <= best.score) return;
  score = MarkDown(score, candidate.score, order.size());
  if (score <= best.score) return;
  Take(score, candidate.score, best);
  SetKeys(slots, order, best);
  best.left_keys = candidate.slot + 1;
}

// The occupied slots by their LevelPlace. Slots rise with keys and are no larger, so they can stand
// for them.
std::span<const uint32_t> SplitSearch::OrderLevels(const Planes& planes) {
  const bool regression = stats_->classes.empty();
  const double centre = LevelCentre(*stats_);
  const int64_t* const first = planes.plane(0);
  const int64_t* const second = planes.plane(1);
  uint32_t* const order = order_.Reserve(planes.slots);
  size_t levels = 0;
  for (uint32_t slot = 0; slot < planes.slots; ++slot) {
    order[levels] = slot;
    levels += (first[slot] | second[slot]) != 0 ? 1 : 0;
  }
  const uint64_t slot_mask = LevelMask(*ranked_);
  uint64_t* const packed = packed_.Reserve(levels);
  for (size_t i = 0; i < levels; ++i) {
    const uint32_t slot = order[i];
    const double weight = regression ? first[slot] : first[slot] + second[slot];
    packed[i] = LevelPlace(second[slot] / weight - centre, slot, slot_mask);
  }
  hwy::VQSort(packed, levels, hwy::SortAscending());
  for (size_t i = 0; i < levels; ++i) order[i] = packed[i] & slot_mask;
  return {order, levels};
}

void SplitSearch::TryBranchPerLevel(const Slots& slots, Cut& best) {
  const std::span<uint64_t> packed(packed_.Reserve(samples_.size()), samples_.size());
  slots.ForEach([&](const Sample& sample, size_t slot) {
    const size_t i = &sample - samples_.data();
    packed[i] = (slot << 32) | i;
  });
  hwy::VQSort(packed.data(), packed.size(), hwy::SortAscending());
  uint32_t* const order = order_.Reserve(samples_.size());
  size_t levels = 0;
  double gain = scan_.Impurity(samples_, *stats_), split_information = Information(stats_->weight);
  NodeStats stats;
  for (size_t i = 0; i < packed.size(); ++levels) {
    order[levels] = packed[i] >> 32;
    group_.clear();
    for (; i < packed.size() && packed[i] >> 32 == order[levels]; ++i) {
      group_.push_back(samples_[static_cast<uint32_t>(packed[i])]);
    }
    summarizer_.Summarize(group_, stats);
    if (stats.draws < options_.min_samples_leaf()) return;
    gain -= scan_.Impurity(group_, stats);
    split_information -= Information(stats.weight);
  }
  gain = std::max(gain, 0.0);
  double score = MarkDown(gain, gain, levels);
  if (options_.criterion() == v1::CRITERION_GAIN_RATIO) score /= split_information;
  if (score <= best.score) return;
  Take(score, gain, best);
  SetKeys(slots, {order, levels}, best);
  best.left_keys = 0;
}

void SplitSearch::SetKeys(const Slots& slots, std::span<const uint32_t> order, Cut& best) {
  best.keys.resize(order.size());
  if (slots.keys == nullptr) {
    for (size_t i = 0; i < order.size(); ++i) best.keys[i] = order[i] + slots.base;
    return;
  }
  uint32_t* const key_of = by_slot_.Reserve(slots.count);
  for (size_t i = 0; i < slots.samples.size(); ++i) key_of[slots.of_sample[i]] = slots.keys[i];
  for (size_t i = 0; i < order.size(); ++i) best.keys[i] = key_of[order[i]];
}

// As in C4.5, the gain picks a column's threshold and only then is divided by the split's entropy.
double SplitSearch::Score(const Slots& slots, SlotScore candidate) const {
  if (options_.criterion() != v1::CRITERION_GAIN_RATIO) return candidate.score;
  int64_t left = 0;
  slots.ForEach([&](const Sample& sample, size_t slot) {
    left += slot <= candidate.slot ? sample.weight : 0;
  });
  return candidate.score /
         (Information(stats_->weight) - (Information(left) + Information(stats_->weight - left)));
}

// Takes from a category's score the share of its gain that its levels would bring by chance.
double SplitSearch::MarkDown(double score, double gain, size_t levels) {
  if (!HasManyLevels(ranked_->key_count()) || levels == 2) return score;
  if (!impurity_) impurity_ = scan_.Impurity(samples_, *stats_);
  const double chance = ChanceGain(*impurity_, levels, samples_.size());
  return score == gain ? gain - chance : score * (1 - chance / gain);
}

void SplitSearch::Take(double score, double gain, Cut& best) const {
  best.column = column_;
  best.score = score;
  best.gain = gain;
  // Branch-per-level gains round differently, so one could still beat a perfect threshold.
  best.perfect = scan_.IsPerfect(score) && !options_.multiway();
}

}  // namespace hornbeam
