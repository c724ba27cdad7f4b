// Finds a node's best split, a few columns at a time.
//
// The candidates of an ordered column are the gaps between the values present, with missing values
// on either side. Those of a category are the prefixes of its levels, missing being one, ordered by
// mean target or by the share of one of the node's heaviest classes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/tree/condenser.h"
#include "core/tree/level_score.h"
#include "core/tree/level_table.h"
#include "core/tree/node.h"
#include "core/tree/ranked_column.h"
#include "core/tree/slot_scan.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

// A column as one node reads it.
struct NodeColumn {
  const RankedColumn* ranked;
  KeyView keys;
  int index;
  // If its base is not null, a quicker way to the leading bits of the keys.
  KeyView coarse_keys;
};

// One thread's workspace. Keeps references to its arguments.
class SplitSearch {
 public:
  SplitSearch(const Bag& bag, const v1::TreeOptions& options);

  // Keeps references to both until the next call. The node must not be pure.
  void StartNode(std::span<const Sample> samples, const NodeStats& stats);

  static constexpr size_t kMaxBatch = 8;

  // Tries up to `kMaxBatch` columns in order, and replaces `best` with each cut that scores more.
  // Returns a bit for each that was found constant in the node. A perfect cut may end the search.
  uint32_t Try(std::span<const NodeColumn> columns, Cut& best);
  void Try(const RankedColumn& column, int index, Cut& best) {
    const NodeColumn only = {&column, column.keys(), index};
    Try({&only, 1}, best);
  }

 private:
  bool MergesCommonKey(const RankedColumn& column) const;
  bool UsesKeysAsSlots(const RankedColumn& column) const;
  bool IsWorthBounding(size_t samples, size_t key_span) const;
  bool BoundsCoarsely(const RankedColumn& column) const;
  void BoundCoarsely(std::span<const NodeColumn> columns);
  size_t TryJointly(std::span<const NodeColumn> columns, size_t first, uint32_t& constant,
                    Cut& best);
  Slots StartColumn(const NodeColumn& column);
  // Returns false for a constant column.
  bool TryColumn(const NodeColumn& column, CoarseColumn& coarse, Cut& best);
  void TryThresholds(Condensed keyed, KeyRange range, Cut& best);
  bool TryShortlist(Condensed keyed, KeyRange range, bool missing_first, Cut& best);
  void TryPlanes(const Slots& slots, const Planes& planes, std::optional<uint32_t> missing_slot,
                 Cut& best);
  // The missing values' slot may go left with those up to the candidate's.
  bool Offer(const Slots& slots, SlotScore candidate, std::optional<uint32_t> also_left, Cut& best);

  // In level_search.cc.
  double MarkDown(double score, double gain, size_t levels);
  void TryLevels(const Slots& slots, Cut& best);
  void TryManyClasses(const Slots& slots, Cut& best);
  // `planes` are tallied from `totals`, which has the same totals as `slots`.
  void TryLevelOrder(const Slots& slots, const Slots& totals, const Planes& planes, Cut& best);
  void OfferLevels(const Slots& slots, std::span<const uint32_t> order, SlotScore candidate,
                   double score, Cut& best);
  void TryBranchPerLevel(const Slots& slots, Cut& best);
  std::span<const uint32_t> OrderLevels(const Planes& planes);
  void SetKeys(const Slots& slots, std::span<const uint32_t> order, Cut& best);

  double Score(const Slots& slots, SlotScore candidate,
               std::optional<uint32_t> also_left = {}) const;
  void Take(double score, double gain, Cut& best) const;

  const SplitKernels& kernels_ = SplitKernels::Get();
  const Bag& bag_;
  const v1::TreeOptions& options_;
  SlotMapper mapper_;
  SlotScan scan_;
  Summarizer summarizer_;
  Condenser condenser_;
  LevelTable levels_;
  bool levels_started_ = false;

  std::span<const Sample> samples_;
  const NodeStats* stats_ = nullptr;
  std::optional<double> impurity_;
  int column_ = 0;
  const RankedColumn* ranked_ = nullptr;

  // For the columns of a batch, and a gain that one of them is sure to reach.
  std::array<CoarseColumn, kMaxBatch> coarse_;
  double sure_gain_ = 0;

  Scratch<uint32_t> keys_;
  Scratch<uint32_t> order_;
  Scratch<uint32_t> by_slot_;
  Scratch<uint32_t> positions_;
  Scratch<uint64_t> packed_;
  std::vector<Sample> group_;
};

}  // namespace hornbeam
