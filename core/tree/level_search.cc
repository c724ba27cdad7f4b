// SplitSearch on a category: the orders of its levels, or a branch for each.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <utility>

#include "core/tree/class_sweep.h"
#include "core/tree/level_score.h"
#include "core/tree/split_search.h"

namespace hornbeam {

void SplitSearch::TryLevels(const Slots& slots, Cut& best) {
  if (options_.multiway()) return TryBranchPerLevel(slots, best);
  if (stats_->classes.size() > 2) return TryManyClasses(slots, best);
  TryLevelOrder(slots, slots, scan_.TallyTwo(slots, stats_->second_label()), best);
}

void SplitSearch::TryManyClasses(const Slots& slots, Cut& best) {
  if (!std::exchange(levels_started_, true)) levels_.StartNode(*stats_);
  const std::span<const ClassWeight> classes = levels_.classes();
  Slots totals = slots;
  if (!scan_.counts_draws() && levels_.Suits(slots)) {
    const size_t levels = levels_.Fill(slots);
    if (levels <= LevelTable::kMostScanned && !scan_.uses_entropy()) {
      uint32_t* const order = order_.Reserve(levels);
      const SlotScore candidate = scan_.GiniGain(
          levels_.ScanOrders(LevelMask(*ranked_), options_.min_samples_leaf(), order));
      return OfferLevels(slots, {order, levels}, candidate, candidate.score, best);
    }
    totals = levels_.StandIns(slots);
  }
  for (const ClassWeight& entry : classes.first(std::min(classes.size(), kMaxLevelOrders))) {
    TryLevelOrder(slots, totals, scan_.TallyTwo(totals, entry.label), best);
  }
}

void SplitSearch::TryLevelOrder(const Slots& slots, const Slots& totals, const Planes& planes,
                                Cut& best) {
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
    uint32_t* const positions = positions_.Reserve(totals.samples.size());
    totals.ForEach(
        [=, out = positions](const Sample&, size_t slot) mutable { *out++ = position_of[slot]; });
    const Slots ordered = {totals.samples, order.size(), order.size(), positions};
    candidate = scan_.Scan(ordered);
    if (candidate.score >= 0) score = Score(ordered, candidate);
  }
  OfferLevels(slots, order, candidate, score, best);
}

void SplitSearch::OfferLevels(const Slots& slots, std::span<const uint32_t> order,
                              SlotScore candidate, double score, Cut& best) {
  if (candidate.score < 0 || score <= best.score) return;
  score = MarkDown(score, candidate.score, order.size());
  if (score <= best.score) return;
  Take(score, candidate.score, best);
  SetKeys(slots, order, best);
  best.left_keys = candidate.slot + 1;
}

// The occupied slots by their LevelPlace. Slots rise with keys and fit the same mask, so they can
// stand for them.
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

// Takes from a category's score the share of its gain that its levels would bring by chance.
double SplitSearch::MarkDown(double score, double gain, size_t levels) {
  if (!HasManyLevels(ranked_->key_count()) || levels == 2) return score;
  if (!impurity_) impurity_ = scan_.Impurity(samples_, *stats_);
  const double chance = ChanceGain(*impurity_, levels, samples_.size());
  return score == gain ? gain - chance : score * (1 - chance / gain);
}

}  // namespace hornbeam
