// Shrinks a node's samples, for one column, to a list with the same best split.
//
// Samples that no candidate worth scoring would part are replaced by their totals: a stand-in for
// each class, under one key.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/bin_bounds.h"
#include "core/tree/node_stats.h"
#include "core/tree/ranked_column.h"
#include "core/tree/scratch.h"

namespace hornbeam {

struct Condensed {
  std::span<const Sample> samples;
  // One for each sample; padded.
  std::span<uint32_t> keys;
};

// A column in wide bins over all its keys.
struct CoarseColumn {
  // The keys may lack some of their lowest bits.
  KeyView keys;
  int dropped_bits = 0;
  uint32_t key_count = 0;

  // The results: each sample's bin, and the bounds.
  Scratch<uint8_t> bins;
  BinBounds bounds;
};

// Stand-ins have no row, so the caller must not need to count draws. The result of MergeKey or
// DropCoarsely lasts until either is next called, and so can be passed to DropHopeless.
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

  // For columns with no missing values.
  void BoundCoarsely(std::span<CoarseColumn* const> columns) const;
  // These two merge the runs of bins in which no threshold can reach `gain` or be the column's
  // best, and are empty if that is all of them. The first follows BoundCoarsely. The second makes
  // bins of its own, for the result of the first, of MergeKey or of neither.
  Condensed DropCoarsely(CoarseColumn& column, KeyView keys, double gain);
  Condensed DropHopeless(Condensed keyed, KeyRange range, double gain);

 private:
  struct List {
    Scratch<Sample> samples;
    Scratch<uint32_t> keys;
    size_t size = 0;

    // Returns room for the positions of up to `candidates` samples, and for the keys of stand-ins.
    uint32_t* Start(size_t candidates, size_t stand_ins);
    // Takes the samples at the first `count` of those positions.
    void Take(std::span<const Sample> from, size_t count, size_t stand_ins);
    void AddStandIn(uint32_t key, int64_t weight, int64_t target, bool regression);
    Condensed view() { return {{samples.data(), size}, {keys.data(), size}}; }
  };

  size_t MostStandIns(size_t groups) const;

  template <typename BinOf, typename SetKeys>
  Condensed Shortlist(std::span<const Sample> samples, const BinBounds& bounds, double gain,
                      BinOf bin_of, SetKeys set_keys, List& list);
  void AddRunStandIns(const BinBounds& bounds, size_t begin, size_t end, List& list) const;

  const bool regression_;
  const int64_t min_leaf_;
  Summarizer summarizer_;
  std::span<const Sample> samples_;
  const NodeStats* stats_ = nullptr;
  NodeStats rest_;
  List merged_;
  List shortlist_;

  BinBounds fine_;
  std::vector<uint8_t> kept_;
};

}  // namespace hornbeam
