#include "client/cli/score_output.h"

#include <array>
#include <cmath>

#include "client/cli/text_table.h"
#include "client/report/figures.h"

namespace hornbeam {
namespace {

struct ScoreField {
  const char* key;
  const char* name;
  bool classification;
  // The metric that it is printed like.
  v1::Metric style;

  // The JSON key is the field's name.
  double Of(const v1::Scores& scores) const {
    const auto* field = v1::Scores::descriptor()->FindFieldByName(key);
    const auto* reflection = v1::Scores::GetReflection();
    return reflection->HasField(scores, field) ? reflection->GetDouble(scores, field) : NAN;
  }
};

constexpr std::array<ScoreField, 6> kScoreFields = {{
    {"accuracy", "accuracy", true, v1::METRIC_ACCURACY},
    {"auc", "AUC", true, v1::METRIC_AUC},
    {"log_loss", "log loss", true, v1::METRIC_LOG_LOSS},
    {"rmse", "RMSE", false, v1::METRIC_RMSE},
    {"mae", "MAE", false, v1::METRIC_RMSE},
    {"r2", "R²", false, v1::METRIC_AUC},
}};

}  // namespace

Json ScoresJson(const v1::Scores& scores, bool classification) {
  Json json = {{"rows", scores.rows()}};
  for (const ScoreField& field : kScoreFields) {
    if (field.classification == classification) json[field.key] = field.Of(scores);
  }
  return json;
}

std::string ScoreTable(const std::vector<ScoreColumn>& columns) {
  TextTable table("lr");
  std::vector<std::string> headings = {""};
  for (const ScoreColumn& column : columns) headings.push_back(column.heading);
  table.AddRow(headings);
  for (const ScoreField& field : kScoreFields) {
    std::vector<std::string> cells = {field.name};
    bool any = false;
    for (const ScoreColumn& column : columns) {
      const double score = field.Of(*column.scores);
      any = any || !std::isnan(score);
      cells.push_back(ScoreText(field.style, score));
    }
    if (any) table.AddRow(cells);
  }
  return table.Render("  ");
}

}  // namespace hornbeam
