#include "core/tree/condenser.h"

#include <algorithm>

namespace hornbeam {
namespace {

constexpr int kMostFineBits = 12;

}  // namespace

Condenser::Condenser(const Bag& bag, int64_t min_leaf)
    : regression_(bag.targets->classes == 0), min_leaf_(min_leaf), summarizer_(bag) {}

uint32_t* Condenser::List::Start(size_t candidates, size_t stand_ins) {
  return keys.Reserve(candidates + stand_ins);
}

void Condenser::List::Take(std::span<const Sample> from, size_t count, size_t stand_ins) {
  Sample* const to = samples.Reserve(count + stand_ins);
  const uint32_t* const positions = keys.data();
#pragma GCC unroll 2
  for (size_t i = 0; i < count; ++i) to[i] = from[positions[i]];
  size = count;
}

// A weight too large for one sample is shared between several.
void Condenser::List::AddStandIn(uint32_t key, int64_t weight, int64_t target, bool regression) {
  ForEachSampleWeight(weight, [&](uint32_t part) {
    samples.data()[size] = {0, part, target};
    keys.data()[size++] = key;
    if (regression) target = 0;
  });
}

size_t Condenser::MostStandIns(size_t groups) const {
  return groups * (stats_->classes.size() + 1) + stats_->weight / kMaxSampleWeight;
}

Condensed Condenser::MergeKey(KeyView keys, uint32_t common) {
  // Positions first: they are cheaper to write for every sample than the samples themselves.
  uint32_t* const positions = merged_.Start(samples_.size(), MostStandIns(1));
  const std::span<const Sample> samples = samples_;
  keys.Visit([&](auto key_of) {
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < samples.size(); ++i) {
      positions[count] = i;
      count += key_of(samples[i].row) != common ? 1 : 0;
    }
    merged_.Take(samples, count, MostStandIns(1));
    const Sample* const rest = merged_.samples.data();
    for (size_t i = 0; i < count; ++i) positions[i] = key_of(rest[i].row);
  });
  if (merged_.size == 0) return {};

  summarizer_.Summarize(merged_.view().samples, rest_);
  if (regression_) {
    merged_.AddStandIn(common, stats_->weight - rest_.weight, stats_->sum - rest_.sum, true);
  }
  auto other = rest_.classes.begin();
  for (const ClassWeight& entry : stats_->classes) {
    const bool shared = other != rest_.classes.end() && other->label == entry.label;
    merged_.AddStandIn(common, entry.weight - (shared ? other++->weight : 0), entry.label, false);
  }
  return merged_.view();
}

void Condenser::BoundCoarsely(std::span<CoarseColumn* const> columns) const {
  for (CoarseColumn* const column : columns) {
    column->bounds.Start(*stats_, Binning::For(samples_.size(), 0, column->key_count - 1,
                                               RankedColumn::kCoarseBits));
    column->bins.Reserve(samples_.size());
  }
  // This many samples stay in cache for all the columns, and so do their rows.
  constexpr size_t kAtOnce = 128;
  for (size_t first = 0; first < samples_.size(); first += kAtOnce) {
    const auto some = samples_.subspan(first, std::min(kAtOnce, samples_.size() - first));
    // The next ones' rows arrive meanwhile, a share during each column.
    const auto rest = samples_.subspan(first + some.size());
    auto next = rest.first(std::min(kAtOnce, rest.size()));
    const size_t share = next.size() / columns.size();
    for (CoarseColumn* const column : columns) {
      for (const Sample& sample : next.first(share))
        __builtin_prefetch(column->keys.base + sample.row * column->keys.stride);
      next = next.subspan(share);
      uint8_t* const bins = column->bins.data() + first;
      column->keys.Visit([&, shift = column->bounds.binning().shift -
                                     column->dropped_bits](auto key_of) {
        column->bounds.Add(some, [=](size_t i) { return bins[i] = key_of(some[i].row) >> shift; });
      });
    }
  }
  for (CoarseColumn* const column : columns) column->bounds.Finish(min_leaf_);
}

Condensed Condenser::DropCoarsely(CoarseColumn& column, KeyView keys, double gain) {
  const auto bin_of = [bins = column.bins.data()](size_t i) { return bins[i]; };
  const auto set_keys = [keys](std::span<const Sample> samples, uint32_t* positions) {
    keys.Visit([&](auto key_of) {
      for (const Sample& sample : samples) *positions++ = key_of(sample.row);
    });
  };
  return Shortlist(samples_, column.bounds, gain, bin_of, set_keys, merged_);
}

Condensed Condenser::DropHopeless(Condensed keyed, KeyRange range, double gain) {
  const Binning binning =
      Binning::For(keyed.samples.size(), range.least, range.most, kMostFineBits);
  const uint32_t* const keys = keyed.keys.data();
  const auto bin_of = [=](size_t i) { return (keys[i] - binning.least) >> binning.shift; };
  fine_.Start(*stats_, binning);
  fine_.Add(keyed.samples, bin_of);
  fine_.Finish(min_leaf_);
  return Shortlist(
      keyed.samples, fine_, gain, bin_of,
      [keys](std::span<const Sample> samples, uint32_t* positions) {
        for (size_t i = 0; i < samples.size(); ++i) positions[i] = keys[positions[i]];
      },
      shortlist_);
}

// set_keys(samples, positions) replaces the kept samples' positions with their keys.
template <typename BinOf, typename SetKeys>
Condensed Condenser::Shortlist(std::span<const Sample> samples, const BinBounds& bounds,
                               double gain, BinOf bin_of, SetKeys set_keys, List& list) {
  const size_t bins = bounds.binning().bins;
  kept_.resize(bins);
  const size_t kept_bins = bounds.Keep(gain, kept_.data());
  if (kept_bins == 0) return {};

  uint32_t* const positions = list.Start(samples.size(), MostStandIns(kept_bins + 1));
  const uint8_t* const kept = kept_.data();
  size_t count = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < samples.size(); ++i) {
    positions[count] = i;
    count += kept[bin_of(i)];
  }
  list.Take(samples, count, MostStandIns(kept_bins + 1));
  set_keys(list.view().samples, positions);
  for (size_t begin = 0, end = 0; begin < bins; begin = end + 1) {
    end = std::find(kept + begin, kept + bins, 1) - kept;
    if (end > begin) AddRunStandIns(bounds, begin, end, list);
  }
  return list.view();
}

void Condenser::AddRunStandIns(const BinBounds& bounds, size_t begin, size_t end,
                               List& list) const {
  // Any of the run's keys would do. This one keeps the list's range narrow.
  const uint32_t key =
      begin == 0 ? bounds.binning().FirstKey(end) - 1 : bounds.binning().FirstKey(begin);
  if (regression_)
    list.AddStandIn(key, bounds.Total(begin, end, 0), bounds.Total(begin, end, 1), true);
  for (size_t i = 0; i < stats_->classes.size(); ++i) {
    list.AddStandIn(key, bounds.Total(begin, end, i), stats_->classes[i].label, false);
  }
}

}  // namespace hornbeam
