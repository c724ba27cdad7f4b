// Bounds the gain of every threshold within each bin of a column's keys, from the bins' totals.
//
// For Gini and squared error. Most bins can then be ruled out without their samples being ordered.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/node_stats.h"

namespace hornbeam {

// Bin b has the keys from least + (b << shift) on.
struct Binning {
  // As many bins as suit this many samples, up to 2 to the power of `most_bits`.
  static Binning For(size_t samples, uint32_t least, uint32_t most, int most_bits);
  uint32_t FirstKey(size_t bin) const { return least + (bin << shift); }

  uint32_t least;
  int shift;
  size_t bins;
};

class BinBounds {
 public:
  // Call Start, then Add for all the node's samples, then Finish. Keeps a reference to `stats`.
  void Start(const NodeStats& stats, Binning binning);
  // bin_of(i) is the bin of sample i.
  template <typename BinOf>
  void Add(std::span<const Sample> samples, BinOf bin_of);
  void Finish(int64_t min_leaf);

  const Binning& binning() const { return binning_; }
  // A gain that the threshold at some bin's edge is sure to reach.
  double edge_gain() const { return edge_gain_; }
  // Sets a byte for each bin, 1 where a threshold might reach both that and `gain`, and counts
  // those.
  size_t Keep(double gain, uint8_t* kept) const;
  // Over the bins [begin, end): the weight of the node's `index`th class, or for regression the
  // weight (0) or the sum (1).
  int64_t Total(size_t begin, size_t end, size_t index) const;

 private:
  const NodeStats* stats_ = nullptr;
  Binning binning_{};
  // Each bin's weight by class present; or for regression the weight and sum of its samples below
  // the node's mean, then of those above.
  size_t width_ = 0;
  std::vector<int64_t> cells_;
  std::vector<uint32_t> index_of_label_;
  // By bin.
  std::vector<double> weights_, bounds_, edges_;
  double edge_gain_ = 0;
};

template <typename BinOf>
void BinBounds::Add(std::span<const Sample> samples, BinOf bin_of) {
  const NodeStats& stats = *stats_;
  int64_t* const cells = cells_.data();
  const auto tally = [samples, bin_of](auto add) {
#pragma GCC unroll 4
    for (size_t i = 0; i < samples.size(); ++i) add(samples[i], size_t{bin_of(i)});
  };
  if (stats.classes.empty()) {
    const double mean = static_cast<double>(stats.sum) / stats.weight;
    tally([=](Sample sample, size_t bin) {
      int64_t* const cell = cells + 4 * bin + (sample.target > mean * sample.weight ? 2 : 0);
      cell[0] += sample.weight;
      cell[1] += sample.target;
    });
  } else if (stats.classes.back().label == 1) {
    tally([=](Sample sample, size_t bin) { cells[2 * bin + sample.target] += sample.weight; });
  } else {
    tally([=, width = width_, index_of = index_of_label_.data()](Sample sample, size_t bin) {
      cells[bin * width + index_of[sample.target]] += sample.weight;
    });
  }
}

}  // namespace hornbeam
