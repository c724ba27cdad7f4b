// How a category's levels are put in order, and what their number takes from a split's score.
#pragma once

#include <bit>
#include <cstdint>

#include "core/tree/node_stats.h"
#include "core/tree/ordered_bits.h"
#include "core/tree/ranked_column.h"

namespace hornbeam {

// Levels are ordered by their mean less this, which keeps the most precision.
inline double LevelCentre(const NodeStats& stats) {
  return static_cast<double>(stats.sum) / stats.weight;
}

// Low bits that cover the column's keys.
inline uint32_t LevelMask(const RankedColumn& column) {
  return std::bit_ceil(column.key_count()) - 1;
}

// Sorts by mean and then by `key`, which takes the mean's lowest bits.
inline uint64_t LevelPlace(double mean, uint32_t key, uint64_t level_mask) {
  return (OrderedBits(mean) & ~level_mask) | key;
}

// A level that says nothing still removes about one sample's share of a node's impurity. So a
// column with more than `kFewLevels` is marked down, for each level in the node after the second,
// by `kChanceGainPerLevel` such shares.
inline constexpr size_t kFewLevels = 16;
inline constexpr double kChanceGainPerLevel = 1.5;

inline bool HasManyLevels(size_t key_count) { return key_count > kFewLevels; }
inline double ChanceGain(double impurity, size_t levels, size_t samples) {
  return kChanceGainPerLevel * impurity * (levels - 2) / samples;
}

}  // namespace hornbeam
