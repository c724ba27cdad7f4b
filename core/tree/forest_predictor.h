// Fast prediction with one tree or many.
#pragma once

#include <memory>
#include <span>

#include "core/table/column.h"
#include "hornbeam/v1/table.pb.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

// Thread-safe. Keeps no reference to its arguments, which must have passed ValidateTree.
class ForestPredictor {
 public:
  ForestPredictor(const v1::Schema& schema, std::span<const v1::Tree* const> trees);
  ~ForestPredictor();

  // Writes the trees' mean vote for each row of `features`, row by row: a share per class, or one
  // value. A row's vote does not depend on the rows around it. Uses the thread pool.
  void Predict(std::span<const Column> features, std::span<double> votes) const;
  // The same, but a row stops once the trees that are left could not change its leading class. Only
  // which of its votes is largest means anything.
  void PredictLeaders(std::span<const Column> features, std::span<double> votes) const;

 private:
  struct Compiled;
  std::unique_ptr<const Compiled> compiled_;
};

}  // namespace hornbeam
