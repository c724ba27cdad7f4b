// Trains several kinds of model on the same folds and gathers what `compare` reports.
#pragma once

#include <vector>

#include "client/report/comparison.h"
#include "client/trainer.h"

namespace hornbeam {

struct CrossValidationOptions {
  // Each kind takes those of `request.options` that apply to it.
  JobRequest request;
  std::vector<v1::ModelKind> kinds;
  int folds = 5;
  // Also keep what only the page needs.
  bool for_page = false;
};

// Shows its progress. The result is ranked.
absl::StatusOr<Comparison> CrossValidate(Trainer& trainer, const TableSource& table,
                                         const CrossValidationOptions& options);

}  // namespace hornbeam
