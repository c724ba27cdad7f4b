#include "core/tree/out_of_bag.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/util/status.h"

namespace hornbeam {
namespace {

// Leaves room in 63 bits for the most trees allowed.
constexpr int kVoteBits = 44;
constexpr double kWholeVote = int64_t{1} << kVoteBits;
// The rows come in no order, so their sums are fetched this far ahead.
constexpr size_t kAhead = 16;

}  // namespace

OutOfBagTally::OutOfBagTally(const Targets& targets)
    : classes_(targets.classes),
      rows_(targets.table_rows),
      sample_(rows_, classes_),
      width_(1 + std::max(classes_, 1)),
      centre_(targets.centre),
      sums_((rows_ / sample_.stride + 1) * width_) {
  if (classes_ > 0) return;
  double farthest = 0;
  for (const uint32_t row : targets.rows.train) {
    farthest = std::max(farthest, std::abs(targets.values[row] / 2 - centre_ / 2));
  }
  if (farthest > 0) exponent_ = kVoteBits - 1 - std::ilogb(farthest);
}

absl::Status OutOfBagTally::Add(const v1::GrownTree& grown) {
  const v1::Tree& tree = grown.tree();
  const auto& counts = grown.left_out_count();
  if (counts.size() != tree.rows_size() ||
      std::accumulate(counts.begin(), counts.end(), int64_t{0}) != grown.left_out_rows_size() ||
      std::ranges::any_of(grown.left_out_rows(), [&](uint32_t row) { return row >= rows_; })) {
    return absl::DataLossError("a tree's out-of-bag rows do not match it");
  }
  const auto stride = static_cast<uint32_t>(sample_.stride);
  const uint32_t* rows = grown.left_out_rows().data();
  const uint32_t* const last_row = rows + std::max(grown.left_out_rows_size() - 1, 0);
  const auto add = [&](int leaf, size_t output, double vote, bool counted) {
    const int64_t units = std::llrint(vote);
    for (const uint32_t* row = rows; row < rows + counts[leaf]; ++row) {
      __builtin_prefetch(
          &sums_[row[std::min<size_t>(kAhead, last_row - row)] / stride * width_ + output]);
      int64_t* const sums = &sums_[*row / stride * width_];
      sums[0] += counted ? 1 : 0;
      sums[1 + output] += units;
    }
  };
  for (int leaf = 0, entry = 0; leaf < counts.size(); rows += counts[leaf++]) {
    if (classes_ == 0) {
      add(leaf, 0, std::ldexp(tree.mean(leaf) / 2 - centre_ / 2, exponent_), true);
      continue;
    }
    const std::span weights(tree.weight().data() + entry, tree.class_count(leaf));
    const auto total = static_cast<double>(std::reduce(weights.begin(), weights.end()));
    for (size_t i = 0; i < weights.size(); ++i) {
      add(leaf, tree.classes(entry++), weights[i] / total * kWholeVote, i == 0);
    }
  }
  return absl::OkStatus();
}

void OutOfBagTally::Finish(std::vector<uint32_t>& rows, std::vector<double>& votes) const {
  for (size_t group = 0; group * width_ < sums_.size(); ++group) {
    const int64_t* const sums = &sums_[group * width_];
    const auto trees = static_cast<double>(sums[0]);
    if (trees == 0) continue;
    rows.push_back(sample_.RowOf(group));
    if (classes_ == 0) {
      const double half_offset = std::ldexp(sums[1] / trees, -exponent_);
      votes.push_back(centre_ + half_offset + half_offset);
    }
    for (int label = 0; label < classes_; ++label)
      votes.push_back(sums[1 + label] / trees / kWholeVote);
  }
}

}  // namespace hornbeam
