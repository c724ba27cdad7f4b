// The SIMD loops that search a node of a few dozen samples in a Subtable.
//
// Every sample's key, or every key of a column that has few, is scored as a candidate against all
// the samples. That is quadratic work, but it has no sort, no scatter and hardly a branch. The
// totals and scores are those of SplitKernels::scan_two.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/tree/bag.h"

namespace hornbeam {

// The most samples, and the most left-out rows: one bit of a word for each.
inline constexpr size_t kMaxTwigRows = 64;

template <typename T>
struct alignas(64) TwigArray : std::array<T, kMaxTwigRows + 16> {};

struct TwigColumn {
  // The key of a subtable's first row, and which bits of the four bytes there are its own.
  const uint8_t* keys;
  uint32_t key_mask;
  uint32_t key_count;
  uint32_t missing_key;
  uint32_t level_mask;
  bool category;
};

// A node's samples, each field apart.
struct TwigLanes {
  // Set by the caller. The sum is of the targets, or the weight of the class `summed_label`.
  size_t count;
  int64_t weight, sum;
  // Negative for regression.
  int64_t summed_label;
  int64_t min_leaf;
  size_t row_bytes;
  // LevelCentre, and what turns a score into a gain.
  double centre;
  double gain_factor;

  // Set by `load`. Past `count`, they repeat the first sample with no weight.
  TwigArray<int64_t> offsets, weights, sums, packed;
};

// What one column offers a node.
struct TwigTrial {
  const TwigColumn* column;
  // Negative if no candidate is allowed.
  double score;
  // Samples go left up to this place. A place is a key or, for a category, a level's mean above
  // its key.
  int64_t last_left;
  bool missing_left;
  // For a category: how many the node has.
  uint32_t levels;
  // By sample.
  TwigArray<int64_t> keys;
  // For a category; by sample or by key.
  TwigArray<int64_t> places;
  bool places_by_key;
};

struct TwigSearcher {
  // For this CPU.
  static const TwigSearcher& Get();

  // Up to this many samples, they are quicker than SplitSearch.
  size_t most_samples;

  // `samples` must have the room of a TwigArray.
  void (*load)(const Sample* samples, TwigLanes& lanes);
  void (*search)(const TwigLanes& lanes, std::span<TwigTrial* const> trials);
};

}  // namespace hornbeam
