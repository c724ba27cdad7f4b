// Several kinds of model, cross-validated on the same folds, and which of them to pick.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/report/page.h"
#include "core/model/evaluation.h"
#include "core/model/fold_difference.h"
#include "core/model/predictor.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// One kind of model, or the baseline. Training time and sizes are means over the folds.
struct Contender {
  std::string name;
  // Unspecified for the baseline.
  v1::ModelKind kind = v1::MODEL_KIND_UNSPECIFIED;
  // On each fold's test rows.
  std::vector<double> scores;
  // The time that workers spent on it. Folds train side by side, so a clock would not tell.
  double training_seconds = 0;
  double leaves = 0;
  double weights = 0;
  // The first fold's model, and its speed.
  std::unique_ptr<Predictor> predictor;
  double prediction_seconds_per_row = 0;

  // The rest is gathered only for the page.
  // Every row, predicted by the model that did not see it.
  std::unique_ptr<Evaluation> pooled;
  // Regression: the errors of a sample of those rows, against their predictions.
  Series residuals;
  // The first fold's learning or overfitting curve.
  std::optional<XyChart> curve;
};

struct Comparison {
  v1::Schema schema;
  int64_t rows = 0;
  int folds = 0;
  v1::Metric metric = v1::METRIC_UNSPECIFIED;
  // Of two classes, the one that curves are drawn for.
  std::optional<int> positive;
  // The first model's, for its typical values.
  v1::TrainingSummary summary;
  // The mean over all models.
  std::vector<double> importances;
  // The best first, once Rank has run.
  std::vector<Contender> contenders;

  // Of equal scores, the model that is easier to read comes first.
  void Rank();
  // How far `other` is behind the best.
  FoldDifference Gap(const Contender& other) const;
  // A line on what was compared.
  std::string Description() const;
  // A row for each contender.
  PageTable Table() const;
  // Which to pick, and whether its lead is within noise. One sentence each.
  std::vector<std::string> Verdict() const;
};

}  // namespace hornbeam
