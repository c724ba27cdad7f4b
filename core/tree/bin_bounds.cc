#include "core/tree/bin_bounds.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace hornbeam {
namespace {

// Far above the rounding of any score, so that a bound is never too low.
constexpr double kMargin = 1e-9;

}  // namespace

Binning Binning::For(size_t samples, uint32_t least, uint32_t most, int most_bits) {
  // A few times the square root of the samples balances the work on bins against what they save.
  const int bits = std::min(static_cast<int>(std::bit_width(samples)) / 2 + 2, most_bits);
  const int shift = std::max(0, static_cast<int>(std::bit_width(most - least)) - bits);
  return {least, shift, ((most - least) >> shift) + size_t{1}};
}

void BinBounds::Start(const NodeStats& stats, Binning binning) {
  stats_ = &stats;
  binning_ = binning;
  width_ = stats.classes.empty() ? 4 : stats.classes.size();
  cells_.assign(binning.bins * width_, 0);
  IndexLabels(stats.classes, index_of_label_);
}

// A threshold gains W (sum of d^2) / (WL WR), where d is how far the left side's total of the
// target, or of one class, is from what the node's mean would give it. Within a bin d can rise by
// no more than the bin's samples above the mean add, and fall by no more than those below take
// away.
void BinBounds::Finish(int64_t min_leaf) {
  const size_t bins = binning_.bins;
  const bool regression = stats_->classes.empty();
  const auto total = static_cast<double>(stats_->weight);
  weights_.assign(bins, 0);
  bounds_.assign(bins, 0);
  edges_.assign(bins, 0);
  for (size_t i = 0; i < width_; i += regression ? 2 : 1) {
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
  if (regression) {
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
  const auto least = static_cast<double>(min_leaf);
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
  edge_gain_ = best;
}

size_t BinBounds::Keep(double gain, uint8_t* kept) const {
  const double floor = std::max(gain, edge_gain_) * (1 - kMargin);
  size_t count = 0;
  for (size_t bin = 0; bin < binning_.bins; ++bin) {
    kept[bin] =
        static_cast<uint8_t>(weights_[bin] > 0) & static_cast<uint8_t>(!(bounds_[bin] < floor));
    count += kept[bin];
  }
  return count;
}

int64_t BinBounds::Total(size_t begin, size_t end, size_t index) const {
  const bool regression = stats_->classes.empty();
  int64_t total = 0;
  for (size_t bin = begin; bin < end; ++bin) {
    const int64_t* const cell = &cells_[bin * width_ + index];
    total += regression ? cell[0] + cell[2] : cell[0];
  }
  return total;
}

}  // namespace hornbeam
