// Deals a table's rows into training, validation and test rows, and weighs them.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"

namespace hornbeam {

struct RowSplit {
  // Each ascending. A row whose own weight is zero is in none of them.
  std::vector<uint32_t> train;
  std::vector<uint32_t> validation;
  std::vector<uint32_t> test;
  // Every row's own weight times its class's; empty when all are 1.
  std::vector<double> weights;

  double weight(uint32_t row) const { return weights.empty() ? 1.0 : weights[row]; }
};

// A pure function, so the coordinator and each worker work it out for themselves. Rows from a
// validation file take the place of `validation_fraction`. Fails if no row is left to train on.
absl::StatusOr<RowSplit> SplitRows(const TableSource& table, const v1::RowSelection& selection);

}  // namespace hornbeam
