// Shrinks a node's samples, for one column, to a list with the same best split.
//
// Samples that no candidate worth scoring would part are replaced by their totals: a stand-in for
// each class, under one key.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/node_stats.h"
#include "core/tree/ranked_column.h"
#include "core/tree/scratch.h"

namespace hornbeam {

struct Condensed {
  std::span<const Sample> samples;
  // One for each sample; padded.
  std::span<uint32_t> keys;
};

// Stand-ins have no row, so the caller must not need to count draws. Results are valid until the
// next call of the same method.
class Condenser {
 public:
  Condenser(const Bag& bag, int64_t min_leaf);

  // Keeps references to both until the next call.
  void StartNode(std::span<const Sample> samples, const NodeStats& stats) {
    samples_ = samples;
    stats_ = &stats;
  }

  // Merges the samples that have the key `common`. Empty if that is all of them.
  Condensed MergeKey(KeyView keys, uint32_t common);

  // For Gini and squared error. Cuts the keys' range into bins, bounds the gain of any threshold in
  // each, and merges the runs of bins that can match neither `gain_to_beat` nor the best gain at a
  // bin's edge. `samples` may be the result of MergeKey.
  Condensed DropHopeless(std::span<const Sample> samples, std::span<const uint32_t> keys,
                         KeyRange range, double gain_to_beat);

 private:
  struct List {
    Scratch<Sample> samples;
    Scratch<uint32_t> keys;
    size_t size = 0;

    void Start(size_t capacity);
    void AddStandIn(uint32_t key, int64_t weight, int64_t target, bool regression);
    Condensed view() { return {{samples.data(), size}, {keys.data(), size}}; }
  };
  struct Binning {
    uint32_t least;
    int shift;
    size_t bins;
  };

  size_t MostStandIns(size_t groups) const;
  void TallyBins(std::span<const Sample> samples, std::span<const uint32_t> keys, Binning binning);
  double BoundBins(size_t bins);
  void AddRunStandIns(size_t begin, size_t end, uint32_t key);

  const bool regression_;
  const size_t labels_;
  const int64_t min_leaf_;
  Summarizer summarizer_;
  std::span<const Sample> samples_;
  const NodeStats* stats_ = nullptr;
  NodeStats rest_;
  List merged_;
  List shortlist_;

  // Each bin's weight by class present; or for regression the weight and sum of its samples below
  // the node's mean, then of those above.
  size_t width_ = 0;
  std::vector<int64_t> cells_;
  std::vector<uint32_t> index_of_label_;
  // By bin.
  std::vector<double> weights_, bounds_, edges_;
  std::vector<uint8_t> kept_;
};

}  // namespace hornbeam
