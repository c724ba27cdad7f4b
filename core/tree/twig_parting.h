// The SIMD loops that split a node of a few dozen samples, by one of its TwigTrials.
#pragma once

#include <cstdint>
#include <span>

#include "core/tree/twig_search.h"

namespace hornbeam {

struct TwigParting {
  size_t right_count;
  // A bit for each sample that went right, and for each whose value is missing.
  uint64_t right, missing;
  int64_t right_weight, right_sum;
  uint32_t least_right_key;
};

// A bit for each left-out row, by where its key stands to two others.
struct TwigComparison {
  uint64_t above_low, below_high, missing;
};

// Arrays of samples, rows and keys must be the start of a TwigArray.
struct TwigParter {
  // For this CPU.
  static const TwigParter& Get();

  // Moves the samples that go left to `left`, and closes up the rest.
  TwigParting (*part_samples)(const TwigLanes& lanes, const TwigTrial& trial, Sample* samples,
                              Sample* left);
  // Writes the distinct keys of the samples in `chosen`, ascending, and returns how many. Sets a
  // bit in `matched` for each of `others` that is among them.
  size_t (*list_keys)(const TwigLanes& lanes, const TwigTrial& trial, uint64_t chosen,
                      std::span<const uint32_t> others, uint32_t* keys, uint64_t& matched);
  void (*read_keys)(const TwigColumn& column, size_t row_bytes, std::span<const uint32_t> rows,
                    uint32_t* keys);
  TwigComparison (*compare_keys)(std::span<const uint32_t> keys, uint32_t low, uint32_t high,
                                 uint32_t missing);
  // Moves the rows that have no bit in `right` to `left`, and closes up the rest, whose number it
  // returns.
  size_t (*part_rows)(std::span<uint32_t> rows, uint64_t right, uint32_t* left);
};

}  // namespace hornbeam
