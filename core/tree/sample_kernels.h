// The SIMD loops that add up a node's samples and part them between two children.
#pragma once

#include <cstdint>
#include <span>

#include "core/tree/bag.h"

namespace hornbeam {

// Values go right while their distance from `first` is below `span`. Smaller ones wrap around.
struct RightRange {
  bool Has(uint32_t value) const { return value - first < span; }

  uint32_t first;
  uint32_t span;
};

struct SampleTotals {
  int64_t weight;
  int64_t target;
  // Of the samples whose target is 1.
  int64_t weight_of_ones;
};

struct SideSurvey {
  // The weight on the right less that on the left.
  int64_t right_lead;
  // The least distance from the range's first value, and the highest value.
  uint32_t nearest;
  uint32_t highest;
};

// `values` has one for each item. Nothing is read or written past the items.
struct SampleKernels {
  // For this CPU.
  static const SampleKernels& Get();

  SampleTotals (*add_up)(std::span<const Sample> samples);
  // The weighted squares of regression targets about `mean`, rounded in one way on every CPU.
  double (*add_squares)(std::span<const Sample> samples, double mean);
  SideSurvey (*survey)(std::span<const Sample> samples, const uint32_t* values, RightRange right);
  // These two put the items that go left first, keep each side's order and return how many those
  // are. `spare` has room for all the items.
  size_t (*part_samples)(std::span<Sample> samples, const uint32_t* values, RightRange right,
                         Sample* spare);
  size_t (*part_rows)(std::span<uint32_t> rows, const uint32_t* values, RightRange right,
                      uint32_t* spare);
};

}  // namespace hornbeam
