// The rows that one tree grows on.
//
// Weights and regression targets become integers here. Integer sums do not depend on their order,
// so every kernel, thread count and plan sees the same totals.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/row_split.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// What all the trees of a job share.
struct Targets {
  static absl::StatusOr<std::unique_ptr<Targets>> Read(const TableSource& table, RowSplit rows);

  size_t bytes() const;

  RowSplit rows;
  size_t table_rows = 0;
  // 0 for regression.
  int classes = 0;
  // The positions in `rows.train` of the OutOfBagSample.
  std::vector<uint32_t> voted_on;
  // By row. One of the two is empty.
  std::vector<int32_t> labels;
  std::vector<double> values;
  // One of the regression targets, near their mean.
  double centre = 0;
};

// A row in a bag, however many times it was drawn.
struct Sample {
  uint32_t row;
  // In the bag's weight units; at least 1.
  uint32_t weight;
  // The class, or for regression weight * (target - a centre) in its node's target units.
  int64_t target;
};

inline constexpr int64_t kMaxSampleWeight = std::numeric_limits<uint32_t>::max();

// Cuts a total into weights that samples can have, and calls `use` with each.
template <typename Use>
void ForEachSampleWeight(int64_t total, Use use) {
  for (; total > 0; total -= kMaxSampleWeight) use(std::min(total, kMaxSampleWeight));
}

// Weights total under 2^45 and targets under 2^51 in magnitude, so a double holds any sum exactly.
struct Bag {
  Bag() = default;
  Bag(const Targets& shared, const v1::TreeRecipe& recipe);

  uint32_t DrawsOf(const Sample& sample) const {
    return draws.empty() ? sample.weight : draws[sample.row];
  }

  const Targets* targets = nullptr;
  // Both start in row order. Each node owns a range of each, and splitting keeps that order.
  std::vector<Sample> samples;
  std::vector<uint32_t> left_out;
  // How many times each row was drawn; empty when a sample's weight is that number.
  std::vector<uint8_t> draws;

  // Leaves are weighed with the rows' real weights, in a finer unit than the samples'.
  double leaf_weight_unit = 1;
  // The root's target unit is 2 to this power.
  int target_exponent = 0;
};

// Sets the samples' regression targets in the finest unit that has room for their sum, and returns
// its exponent. Whole numbers stay exact if `centre` is one.
int QuantizeTargets(std::span<Sample> samples, std::span<const double> values, double centre);

// Whether the samples' targets differ by too few units to search on, as they do once a far outlier
// has been split from them.
inline bool AreTargetsCoarse(std::span<const Sample> samples) {
  constexpr double kEnoughUnits = 1 << 14;
  const auto first_target = static_cast<double>(samples[0].target);
  const double first_weight = samples[0].weight;
  for (const Sample& sample : samples.subspan(1)) {
    const double gap = sample.target * first_weight - first_target * sample.weight;
    if (std::abs(gap) > kEnoughUnits * (first_weight + sample.weight)) return false;
  }
  return samples.size() > 2;
}

// On a large table one row in every `stride` gets out-of-bag votes, which is plenty to score on.
struct OutOfBagSample {
  OutOfBagSample(size_t rows, int classes);
  // The chosen row of the `group`th run of `stride` rows.
  size_t RowOf(size_t group) const;

  size_t stride;
};

}  // namespace hornbeam
