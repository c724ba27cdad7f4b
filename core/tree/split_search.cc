#include "core/tree/split_search.h"

#include <algorithm>
#include <array>

#include "core/tree/class_sweep.h"

namespace hornbeam {

namespace {

// Below these, condensing costs more than it saves.
constexpr size_t kLeastToMerge = 48;
constexpr size_t kLeastKeysToMerge = 17;
constexpr size_t kLeastToBound = 384;
constexpr size_t kLeastSpanToBound = RankedColumn::kManyKeys;
// Planes that are tallied together should stay in a core's nearest cache.
constexpr size_t kMaxJointCells = 6144;

// Beyond this many slots, tallying again for missing values is worth the memory of a copy.
constexpr size_t kMostSlotsToCopy = 1 << 15;

std::optional<uint32_t> OwnMissingSlot(const RankedColumn& column) {
  return column.has_missing() ? std::optional(column.missing_key()) : std::nullopt;
}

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
  levels_started_ = false;
  scan_.StartNode(stats);
  condenser_.StartNode(samples, stats);
}

uint32_t SplitSearch::Try(std::span<const NodeColumn> columns, Cut& best) {
  BoundCoarsely(columns);
  uint32_t constant = 0;
  for (size_t i = 0; i < columns.size() && !best.perfect;) {
    if (const size_t end = TryJointly(columns, i, constant, best); end > i) {
      i = end;
      continue;
    }
    constant |= static_cast<uint32_t>(!TryColumn(columns[i], coarse_[i], best)) << i;
    ++i;
  }
  return constant;
}

bool SplitSearch::BoundsCoarsely(const RankedColumn& column) const {
  return column.has_coarse_keys() && IsWorthBounding(samples_.size(), column.key_count());
}

// With the bounds of all at hand, few need a closer look.
void SplitSearch::BoundCoarsely(std::span<const NodeColumn> columns) {
  sure_gain_ = 0;
  std::array<CoarseColumn*, kMaxBatch> coarse;
  size_t count = 0;
  for (size_t i = 0; i < columns.size() && samples_.size() >= kLeastToBound; ++i) {
    const NodeColumn& column = columns[i];
    if (!BoundsCoarsely(*column.ranked)) continue;
    CoarseColumn& chosen = *(coarse[count++] = &coarse_[i]);
    const bool leading = column.coarse_keys.base != nullptr;
    chosen.keys = leading ? column.coarse_keys : column.keys;
    chosen.dropped_bits = leading ? column.ranked->coarse_shift() : 0;
    chosen.key_count = column.ranked->key_count();
  }
  if (count == 0) return;
  condenser_.BoundCoarsely(std::span(coarse).first(count));
  for (size_t i = 0; i < count; ++i)
    sure_gain_ = std::max(sure_gain_, coarse[i]->bounds.edge_gain());
}

bool SplitSearch::MergesCommonKey(const RankedColumn& column) const {
  return samples_.size() >= kLeastToMerge && column.key_count() >= kLeastKeysToMerge &&
         column.common_key() && !scan_.counts_draws() && !options_.multiway();
}

// With few keys for the node's size, each can be its own slot, and they are read only once.
bool SplitSearch::UsesKeysAsSlots(const RankedColumn& column) const {
  const size_t keys = column.key_count(), count = samples_.size();
  return keys <= count && !MergesCommonKey(column) &&
         (column.is_category() || (!IsWorthBounding(count, keys) && scan_.PlanesPay(count, keys) &&
                                   (!column.has_missing() || keys <= kMostSlotsToCopy)));
}

Slots SplitSearch::StartColumn(const NodeColumn& column) {
  ranked_ = column.ranked;
  column_ = column.index;
  return {samples_, ranked_->key_count(), ranked_->key_count(), nullptr, 0, column.keys};
}

// If the column at `first` can be tallied with others, tries it and those up to the last such.
// Returns where it stopped.
size_t SplitSearch::TryJointly(std::span<const NodeColumn> columns, size_t first,
                               uint32_t& constant, Cut& best) {
  if (scan_.counts_draws() || options_.multiway()) return first;
  std::array<KeyedPlanes, SlotScan::kMaxJoint> joint;
  std::array<bool, kMaxBatch> member{};
  size_t members = 0, slots = 0, end = 0;
  for (size_t i = first; i < columns.size() && members < joint.size(); ++i) {
    const RankedColumn& column = *columns[i].ranked;
    const KeyView keys = columns[i].keys;
    if (!UsesKeysAsSlots(column) || (column.is_category() && !scan_.has_two_planes()) ||
        keys.width > 2 || keys.stride != columns[first].keys.stride ||
        (slots + column.key_count()) * scan_.JointCellsPerSlot() > kMaxJointCells ||
        IsConstant(samples_, keys)) {
      if (i == first) return first;
      continue;
    }
    slots += column.key_count();
    joint[members++] = {keys, {.slots = column.key_count()}};
    member[i] = true;
    end = i + 1;
  }
  scan_.TallyJointly(samples_, std::span(joint).first(members));
  for (size_t i = first, next = 0; i < end; ++i) {
    if (!member[i]) {
      constant |= static_cast<uint32_t>(!TryColumn(columns[i], coarse_[i], best)) << i;
      continue;
    }
    const Slots own = StartColumn(columns[i]);
    const Planes& planes = joint[next++].planes;
    ranked_->is_category() ? TryLevelOrder(own, own, planes, best)
                           : TryPlanes(own, planes, OwnMissingSlot(*ranked_), best);
  }
  return end;
}

bool SplitSearch::TryColumn(const NodeColumn& node_column, CoarseColumn& coarse, Cut& best) {
  const Slots own_slots = StartColumn(node_column);
  const RankedColumn& column = *ranked_;
  if (UsesKeysAsSlots(column)) {
    if (IsConstant(samples_, node_column.keys)) return false;
    column.is_category()
        ? TryLevels(own_slots, best)
        : TryPlanes(own_slots, scan_.Tally(own_slots), OwnMissingSlot(column), best);
    return true;
  }
  if (BoundsCoarsely(column)) {
    if (IsConstant(samples_, node_column.keys)) return false;
    const Condensed kept =
        condenser_.DropCoarsely(coarse, node_column.keys, std::max(best.score, sure_gain_));
    if (!kept.samples.empty())
      TryShortlist(kept, kernels_.range(kept.keys.data(), kept.keys.size()), false, best);
    return true;
  }
  Condensed keyed;
  if (MergesCommonKey(column)) {
    keyed = condenser_.MergeKey(node_column.keys, *column.common_key());
    if (keyed.samples.empty()) return false;
  } else {
    keyed = {samples_, {keys_.Reserve(samples_.size()), samples_.size()}};
    own_slots.ForEach(
        [out = keyed.keys.data()](const Sample&, size_t key) mutable { *out++ = key; });
  }
  const KeyRange range = kernels_.range(keyed.keys.data(), keyed.keys.size());
  if (range.least == range.most) return false;
  column.is_category() ? TryLevels(mapper_.Map(keyed.samples, keyed.keys, range), best)
                       : TryThresholds(keyed, range, best);
  return true;
}

bool SplitSearch::IsWorthBounding(size_t samples, size_t key_span) const {
  return samples >= kLeastToBound && key_span >= kLeastSpanToBound && !scan_.uses_entropy() &&
         !scan_.counts_draws() && stats_->classes.size() * stats_->classes.size() <= samples;
}

void SplitSearch::TryThresholds(Condensed keyed, KeyRange range, Cut& best) {
  const size_t count = keyed.samples.size(), span = range.most - range.least + 1;
  const bool bounded = IsWorthBounding(count, span), missing = range.most == ranked_->missing_key();
  if (!bounded && scan_.PlanesPay(count, span) &&
      (!missing || std::min(count, span) <= kMostSlotsToCopy)) {
    const Slots slots = mapper_.Map(keyed.samples, keyed.keys, range);
    std::optional<uint32_t> missing_slot;
    if (missing)
      missing_slot =
          slots.of_sample[kernels_.find(keyed.keys.data(), count, range.most)] - slots.base;
    return TryPlanes(slots, scan_.Tally(slots), missing_slot, best);
  }
  const auto search = [&](bool missing_first) {
    if (bounded) return TryShortlist(keyed, range, missing_first, best);
    const Slots slots = mapper_.Map(keyed.samples, keyed.keys, range);
    const SlotScore candidate = scan_.Scan(slots);
    return !(missing_first && candidate.slot == 0) && Offer(slots, candidate, {}, best);
  };
  search(false);
  if (!missing) return;
  kernels_.rotate(keyed.keys.data(), count, range);
  if (!search(true)) return;
  --best.last_left_key;
  best.missing_left = true;
}

bool SplitSearch::TryShortlist(Condensed keyed, KeyRange range, bool missing_first, Cut& best) {
  const uint32_t missing = range.least;
  if (IsWorthBounding(keyed.samples.size(), range.most - range.least + 1)) {
    keyed = condenser_.DropHopeless(keyed, range, std::max(best.score, sure_gain_));
    if (keyed.samples.empty()) return false;
    range = kernels_.range(keyed.keys.data(), keyed.keys.size());
  }
  const Slots slots = mapper_.Map(keyed.samples, keyed.keys, range);
  const SlotScore candidate = scan_.ScanShortlist(slots);
  return !(missing_first && range.least == missing && candidate.slot == 0) &&
         Offer(slots, candidate, {}, best);
}

void SplitSearch::TryPlanes(const Slots& slots, const Planes& planes,
                            std::optional<uint32_t> missing_slot, Cut& best) {
  const double to_beat = options_.criterion() == v1::CRITERION_GAIN_RATIO ? 0 : best.score;
  if (!missing_slot) {
    Offer(slots, scan_.ScanPlanes(planes, to_beat), {}, best);
    return;
  }
  const Planes missing_first = scan_.CopyWithFirst(planes, *missing_slot);
  Offer(slots, scan_.ScanPlanes(planes, to_beat), {}, best);
  SlotScore candidate = scan_.ScanPlanes(missing_first, to_beat);
  // Missing values alone on the left mirror a candidate that the first scan had.
  if (candidate.slot-- > 0) Offer(slots, candidate, missing_slot, best);
}

// Says whether the candidate is the best so far.
bool SplitSearch::Offer(const Slots& slots, SlotScore candidate, std::optional<uint32_t> also_left,
                        Cut& best) {
  if (candidate.score < 0) return false;
  const double score = Score(slots, candidate, also_left);
  if (score <= best.score) return false;
  Take(score, candidate.score, best);
  best.last_left_key =
      slots.keys == nullptr
          ? candidate.slot + slots.base
          : slots.keys[kernels_.find(slots.of_sample, slots.samples.size(), candidate.slot)];
  best.missing_left = also_left.has_value();
  return true;
}

// As in C4.5, the gain picks a column's threshold and only then is divided by the split's entropy.
double SplitSearch::Score(const Slots& slots, SlotScore candidate,
                          std::optional<uint32_t> also_left) const {
  if (options_.criterion() != v1::CRITERION_GAIN_RATIO) return candidate.score;
  int64_t left = 0;
  slots.ForEach([&](const Sample& sample, size_t slot) {
    left += slot <= candidate.slot || slot == also_left ? sample.weight : 0;
  });
  return candidate.score /
         (Information(stats_->weight) - (Information(left) + Information(stats_->weight - left)));
}

void SplitSearch::Take(double score, double gain, Cut& best) const {
  best.column = column_;
  best.score = score;
  best.gain = gain;
  // Branch-per-level gains round differently, so one could still beat a perfect threshold.
  best.perfect = scan_.IsPerfect(score) && !options_.multiway() &&
                 options_.criterion() != v1::CRITERION_GAIN_RATIO;
}

}  // namespace hornbeam
