// A category's class weights by level, in a node of more than two classes.
//
// Such a node tries several orders of the levels. From this table, that no longer takes time in
// proportion to its samples.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/node_stats.h"
#include "core/tree/scratch.h"
#include "core/tree/slots.h"

namespace hornbeam {

class LevelTable {
 public:
  // Up to this many levels, SplitKernels::scan_orders is quicker than sorting them.
  static constexpr size_t kMostScanned = 48;

  // Keeps a reference to `stats`. The other methods are for that node.
  void StartNode(const NodeStats& stats);
  // Its classes. Those that order the levels come first.
  std::span<const ClassWeight> classes() const { return classes_; }
  bool Suits(const Slots& slots) const;

  // Returns how many levels there are.
  size_t Fill(const Slots& slots);
  // The best prefix of any order, as SplitKernels::scan_gini scores it. Writes the levels' slots to
  // `order`, with those up to the candidate's position on the left.
  SlotScore ScanOrders(uint32_t level_mask, int64_t min_leaf, uint32_t* order);
  // Samples with the same totals as those of `slots`, and their slots. Valid until the next call.
  Slots StandIns(const Slots& slots);

 private:
  const SplitKernels& kernels_ = SplitKernels::Get();
  const NodeStats* stats_ = nullptr;
  std::vector<ClassWeight> classes_;
  std::vector<uint32_t> index_of_label_;
  // A row of cells has a weight for each class, and zeros up to a multiple of 8.
  size_t width_ = 0;
  // By slot; zero between calls.
  Scratch<int64_t> cells_;
  Scratch<uint8_t> occupied_;
  // By level.
  size_t levels_ = 0;
  Scratch<uint32_t> slots_;
  Scratch<double> weights_;
  Scratch<int64_t> places_;
  std::vector<Sample> stand_ins_;
  std::vector<uint32_t> stand_in_slots_;
};

}  // namespace hornbeam
