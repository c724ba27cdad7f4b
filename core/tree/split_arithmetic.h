// Each column's best split of some rows, with every figure that goes into its score.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/row_split.h"
#include "core/tree/conditions.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

struct RowGroup {
  int64_t rows = 0;
  double weight = 0;
  // One for each class.
  std::vector<double> class_weights;
  // Regression.
  double mean = 0;
  // Gini, entropy in bits or variance.
  double impurity = 0;
};

struct WorkedSplit {
  struct Branch {
    Condition condition;
    RowGroup group;
  };

  int column = 0;
  std::vector<Branch> branches;
  // The branches' impurities, each times its share of the weight.
  double impurity = 0;
  // How far that is below the impurity of all the rows.
  double fall = 0;
  // The entropy of the branches' weights.
  double split_information = 0;
  // What the criterion ranks by: the fall, or for gain ratio the fall over the split information.
  double gain = 0;
};

struct WorkedSplits {
  RowGroup all;
  // Best first. A column that cannot split the rows has none.
  std::vector<WorkedSplit> splits;
};

// Over `rows.train`. Takes resolved options.
absl::StatusOr<WorkedSplits> WorkOutSplits(const TableSource& table, const RowSplit& rows,
                                           const v1::TreeOptions& options);

}  // namespace hornbeam
