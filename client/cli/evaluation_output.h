// What `evaluate` found, as text and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/output.h"
#include "core/model/evaluation.h"
#include "core/model/permutation_importance.h"

namespace hornbeam {

struct Importances {
  v1::Metric metric = v1::METRIC_UNSPECIFIED;
  size_t rows = 0;
  std::vector<ColumnImportance> columns;
};

struct Findings {
  const v1::Schema& schema;
  const DecisionRule& rule;
  const Evaluation& evaluation;
  v1::Scores scores;
  v1::Scores baseline;
  // The column that rows count by, or empty.
  std::string weight;
  // Rows with no target.
  int64_t skipped_rows = 0;
  // Rows whose label the model never saw.
  int64_t unseen_rows = 0;
  // The rows are the very ones that the model was trained on.
  bool training_table = false;
  std::optional<PositiveReport> positive;
  std::optional<Importances> importances;
};

std::string EvaluationText(const Findings& findings);
Json EvaluationJson(const Findings& findings);

}  // namespace hornbeam
