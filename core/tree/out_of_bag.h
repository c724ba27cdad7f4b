// Adds up the votes that a forest's trees cast on the rows that they did not grow on.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"

#include "core/tree/bag.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// Votes are fixed-point integers, so the trees may come in any order.
class OutOfBagTally {
 public:
  explicit OutOfBagTally(const Targets& targets);

  // The tree must have passed ValidateTree.
  absl::Status Add(const v1::GrownTree& grown);

  // The rows with any vote, ascending, and the mean vote of each.
  void Finish(std::vector<uint32_t>& rows, std::vector<double>& votes) const;

 private:
  int classes_;
  size_t rows_;
  OutOfBagSample sample_;
  // A row has its number of votes, then the sum for each class or for regression.
  size_t width_;
  // A regression vote is (mean - centre) / 2, scaled by 2^exponent.
  double centre_ = 0;
  int exponent_ = 0;
  std::vector<int64_t> sums_;
};

}  // namespace hornbeam
