#include "core/tree/condenser.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace hornbeam {
namespace {

constexpr int64_t kMaxSampleWeight = std::numeric_limits<uint32_t>::max();
// Far above the rounding of any score, so that a bound is never too low.
constexpr double kMargin = 1e-9;

}  // namespace

Condenser::Condenser(const Bag& bag, int64_t min_leaf)
    : regression_(bag.targets->classes == 0),
      labels_(bag.targets->classes),
      min_leaf_(min_leaf),
      summarizer_(bag),
      index_of_label_(labels_) {}

void Condenser::List::Start(size_t capacity) {
  samples.Reserve(capacity);
  keys.Reserve(capacity);
  size = 0;
}

// A weight too large for one sample is shared between several.
void Condenser::List::AddStandIn(uint32_t key, int64_t weight, int64_t target, bool regression) {
  for (; weight > 0; weight -= kMaxSampleWeight, ++size) {
    samples.data()[size] = {0, static_cast<uint32_t>(std::min(weight, kMaxSampleWeight)), target};
    keys.data()[size] = key;
    if (regression) target = 0;
  }
}

size_t Condenser::MostStandIns(size_t groups) const {
  return groups * (stats_->classes.size() + 1) + stats_->weight / kMaxSampleWeight;
}

Condensed Condenser::MergeKey(KeyView keys, uint32_t common) {
  merged_.Start(samples_.size() + MostStandIns(1));
  // Positions first: they are cheaper to write for every sample than the samples themselves.
  uint32_t* const positions = merged_.keys.data();
  const std::span<const Sample> samples = samples_;
  keys.Visit([&](auto key_of) {
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < samples.size(); ++i) {
      positions[count] = i;
      count += key_of(samples[i].row) != common ? 1 : 0;
    }
    Sample* const rest = merged_.samples.data();
    for (size_t i = 0; i < count; ++i) {
      rest[i] = samples[positions[i]];
      positions[i] = key_of(rest[i].row);
    }
    merged_.size = count;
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

Condensed Condenser::DropHopeless(std::span<const Sample> samples, std::span<const uint32_t> keys,
                                  KeyRange range, double gain_to_beat) {
  // About twice the square root of the samples balances the work on bins against what they save.
  const int bin_bits = std::min(static_cast<int>(std::bit_width(samples.size())) / 2 + 2, 12);
  const int shift =
      std::max(0, static_cast<int>(std::bit_width(range.most - range.least)) - bin_bits);
  const Binning binning = {range.least, shift, ((range.most - range.least) >> shift) + size_t{1}};
  TallyBins(samples, keys, binning);
  const double floor = std::max(gain_to_beat, BoundBins(binning.bins)) * (1 - kMargin);

  kept_.resize(binning.bins);
  size_t kept_bins = 0;
  for (size_t bin = 0; bin < binning.bins; ++bin) {
    kept_[bin] = weights_[bin] > 0 && !(bounds_[bin] < floor) ? 1 : 0;
    kept_bins += kept_[bin];
  }

  shortlist_.Start(samples.size() + MostStandIns(kept_bins + 1));
  uint32_t* const positions = shortlist_.keys.data();
  const uint8_t* const kept = kept_.data();
  size_t count = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < keys.size(); ++i) {
    positions[count] = i;
    count += kept[(keys[i] - range.least) >> shift];
  }
  for (size_t i = 0; i < count; ++i) {
    shortlist_.samples.data()[i] = samples[positions[i]];
    positions[i] = keys[positions[i]];
  }
  shortlist_.size = count;
  for (size_t begin = 0, end = 0; begin < binning.bins; begin = end + 1) {
    end = std::find(kept + begin, kept + binning.bins, 1) - kept;
    if (end > begin) AddRunStandIns(begin, end, range.least + (begin << shift));
  }
  return shortlist_.view();
}

void Condenser::TallyBins(std::span<const Sample> samples, std::span<const uint32_t> keys,
                          Binning binning) {
  width_ = regression_ ? 4 : stats_->classes.size();
  cells_.assign(binning.bins * width_, 0);
  int64_t* const cells = cells_.data();
  const uint32_t* key = keys.data();
  if (regression_) {
    const double mean = static_cast<double>(stats_->sum) / stats_->weight;
    for (const Sample& sample : samples) {
      const size_t bin = (*key++ - binning.least) >> binning.shift;
      int64_t* const cell = cells + 4 * bin + (sample.target > mean * sample.weight ? 2 : 0);
      cell[0] += sample.weight;
      cell[1] += sample.target;
    }
    return;
  }
  const size_t width = width_;
  uint32_t* const index_of = index_of_label_.data();
  for (size_t i = 0; i < width; ++i) index_of[stats_->classes[i].label] = i;
#pragma GCC unroll 2
  for (const Sample& sample : samples) {
    const size_t bin = (*key++ - binning.least) >> binning.shift;
    cells[bin * width + index_of[sample.target]] += sample.weight;
  }
}

// A threshold gains W (sum of d^2) / (WL WR), where d is how far the left side's total of the
// target, or of one class, is from what the node's mean would give it. Within a bin d can rise by
// no more than the bin's samples above the mean add, and fall by no more than those below take
// away. Returns the best gain at an edge.
double Condenser::BoundBins(size_t bins) {
  const auto total = static_cast<double>(stats_->weight);
  weights_.assign(bins, 0);
  bounds_.assign(bins, 0);
  edges_.assign(bins, 0);
  for (size_t i = 0; i < width_; i += regression_ ? 2 : 1) {
    for (size_t bin = 0; bin < bins; ++bin) weights_[bin] += cells_[bin * width_ + i];
  }
  const auto add_squares = [&](double slack, auto fall_and_rise) {
    double d = 0;
    for (size_t bin = 0; bin < bins; ++bin) {
      const auto [fall, rise] = fall_and_rise(bin, &cells_[bin * width_]);
      const double farthest = std::max(std::abs(d + rise), std::abs(d - fall)) + slack;
      d += rise - fall;
      const double nearest = std::max(std::abs(d), slack) - slack;
      bounds_[bin] += farthest * farthest;
      edges_[bin] += nearest * nearest;
    }
  };
  if (regression_) {
    const double mean = stats_->sum / total;
    add_squares(kMargin * std::abs(stats_->sum) / bins, [&](size_t, const int64_t* cell) {
      return std::pair(mean * cell[0] - cell[1], cell[3] - mean * cell[2]);
    });
  }
  // With two classes, each one's d mirrors the other's.
  const bool two = stats_->classes.size() == 2;
  for (size_t i = two ? 1 : 0; i < stats_->classes.size(); ++i) {
    const double share = stats_->classes[i].weight / total;
    add_squares(kMargin * total / bins, [&](size_t bin, const int64_t* cell) {
      return std::pair(share * (weights_[bin] - cell[i]), (1 - share) * cell[i]);
    });
  }

  const double factor = two ? 2 * total : total;
  const auto least = static_cast<double>(min_leaf_);
  // Scores over many classes round in proportion to the node's weight, not to the gain.
  const double rounding = stats_->classes.size() > 2 ? 1e-13 * total : 0;
  double best = 0, left = 0, before = std::numeric_limits<double>::infinity();
  for (size_t bin = 0; bin < bins; ++bin) {
    left += weights_[bin];
    const double after = factor / (left * (total - left));
    bounds_[bin] = bounds_[bin] * std::max(before, after) + 2 * rounding;
    if (left >= least && left <= total - least) best = std::max(best, edges_[bin] * after);
    before = after;
  }
  return best;
}

void Condenser::AddRunStandIns(size_t begin, size_t end, uint32_t key) {
  const auto sum = [&](size_t i) {
    int64_t total = 0;
    for (size_t bin = begin; bin < end; ++bin) total += cells_[bin * width_ + i];
    return total;
  };
  if (regression_) return shortlist_.AddStandIn(key, sum(0) + sum(2), sum(1) + sum(3), true);
  for (size_t i = 0; i < width_; ++i)
    shortlist_.AddStandIn(key, sum(i), stats_->classes[i].label, false);
}

}  // namespace hornbeam
