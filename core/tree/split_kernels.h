// The SIMD loops of split search, compiled for each instruction set and chosen at run time.
//
// A slot is a position in a node's order of one column: rows with equal keys share a slot, and a
// slot may be empty. A plane holds one integer total per slot. A candidate sends the slots up to
// one of them left. Every lane does the same correctly rounded operations on exact totals, so the
// scores are the same whatever the width of a vector.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/tree/node_stats.h"

namespace hornbeam {

// Kernels may touch this many elements past the end of any array, and planes are zero there.
inline constexpr size_t kKernelPadding = 64;

struct KeyRange {
  uint32_t least;
  uint32_t most;
};

// The best candidate, the first of equals. Its score is negative if no candidate is allowed.
struct SlotScore {
  double score = -1;
  uint32_t slot = 0;
};

// Planes `stride` apart. A scan leaves the ones that it read all zero.
struct Planes {
  int64_t* cells;
  size_t stride;
  size_t slots;
  // Each slot's draws, or null if its weight can stand for them.
  int64_t* draws;
  // The fewest draws allowed on a side.
  int64_t min_leaf;

  int64_t* plane(size_t index) const { return cells + index * stride; }
};

// With more than two classes, levels are ordered by the share of each of at most this many.
inline constexpr size_t kMaxLevelOrders = 8;

// A category's levels, to be ordered by the share of each of the first classes.
struct LevelOrders {
  std::span<const ClassWeight> classes;
  int64_t node_weight;
  int64_t min_leaf;
  // For each level, its slot and a row of `width` weights: the classes', then zeros up to a
  // multiple of 8.
  std::span<const uint32_t> slots;
  uint32_t slot_mask;
  const double* weights;
  size_t width;
  // Results: for each level, its place in each order. That is its share above its slot.
  int64_t* places;
};

// Of equal candidates, that of the first order and then the lowest.
struct OrderScore {
  double score = -1;
  size_t order = 0;
  int64_t last_left = 0;
};

struct SplitKernels {
  // For this CPU.
  static const SplitKernels& Get();

  // Up to this many keys, `count_smaller` is the quickest way to slots.
  size_t few_keys;

  KeyRange (*range)(const uint32_t* keys, size_t count);
  // Gives the highest key the lowest value, and raises all the others by one.
  void (*rotate)(uint32_t* keys, size_t count, KeyRange range);
  // Sets each of a row's bytes in `differences` to zero only if all the samples' rows agree there.
  void (*compare_rows)(const uint8_t* rows, size_t row_bytes, std::span<const Sample> samples,
                       uint8_t* differences);
  // The position of the first `value`, which must be there.
  size_t (*find)(const uint32_t* values, size_t count, uint32_t value);
  // Sets each slot to the number of smaller keys.
  void (*count_smaller)(const uint32_t* keys, size_t count, uint32_t* slots);
  // Sets each slot to the number of distinct smaller keys, and returns how many are distinct. Takes
  // time in proportion to count + range / 64. `marks` has a byte for each key in the range and is
  // zero before and after; `words` has two elements for every 64.
  size_t (*count_distinct)(const uint32_t* keys, size_t count, KeyRange range, uint8_t* marks,
                           uint64_t* words, uint32_t* slots);

  // With W the weight and S the sum on each side, the score is (SL WR - SR WL)^2 / (WL WR): the
  // fall in squared error times the node's weight. The planes are W and S for regression, and the
  // two classes' weights otherwise, where the second stands for S.
  SlotScore (*scan_two)(const Planes& planes, const NodeStats& node);
  // With Q the sum of squared class weights, the score is QL / WL + QR / WR. A plane per label.
  // `carries` has `kKernelPadding` elements for each class present.
  SlotScore (*scan_gini)(const Planes& planes, const NodeStats& node, double* carries);
  // No candidate lowers the entropy, in bits times the node's weight, by more than this. Takes what
  // `scan_gini` does, but leaves the planes as they are. Its last digits vary with the CPU.
  double (*bound_entropy)(const Planes& planes, const NodeStats& node, double* carries);
  // The score of `scan_gini` for every prefix of every order, with an order in each lane. Takes
  // quadratic time.
  OrderScore (*scan_orders)(const LevelOrders& orders);
};

}  // namespace hornbeam
