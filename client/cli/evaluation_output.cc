#include "client/cli/evaluation_output.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "client/cli/decision.h"
#include "client/cli/score_output.h"
#include "client/cli/text_table.h"
#include "client/report/figures.h"
#include "core/model/options.h"
#include "core/table/table.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

// With more classes than these, a matrix gives way to a list of its cells.
constexpr int kMostClassesInText = 12;
constexpr int kMostClassesInJson = 1000;
constexpr size_t kMostLines = 40;

bool IsWhole(double amount) { return amount == std::floor(amount) && amount < 0x1p53; }

// An amount is a number of rows, or the sum of their weights.
std::string AmountText(double amount) {
  return IsWhole(amount) ? Count(std::llround(amount)) : Rounded(amount);
}

Json AmountJson(double amount) {
  return IsWhole(amount) ? Json(std::llround(amount)) : Json(amount);
}

const char* AmountHeading(const Findings& findings) {
  return findings.weight.empty() ? "rows" : "weight";
}

// The model's labels, and one more for all those that it never saw if the rows hold any.
std::vector<std::string> ActualLabels(const Findings& findings) {
  const auto& levels = findings.schema.target().levels();
  std::vector<std::string> labels(levels.begin(), levels.end());
  if (findings.evaluation.hits(levels.size()).actual > 0) labels.emplace_back("(unseen)");
  return labels;
}

struct Cell {
  int actual = 0;
  int predicted = 0;
  double rows = 0;
};

// The commonest first.
std::vector<Cell> Mistakes(const Evaluation& evaluation) {
  std::vector<Cell> cells;
  for (const auto& [pair, rows] : evaluation.confusion()) {
    if (pair.first != pair.second) cells.push_back({pair.first, pair.second, rows});
  }
  std::ranges::sort(cells, {}, [](const Cell& cell) {
    return std::tuple(-cell.rows, cell.actual, cell.predicted);
  });
  return cells;
}

std::string ClassesText(const Findings& findings) {
  const std::vector<std::string> labels = ActualLabels(findings);
  std::vector<int> shown(labels.size());
  std::iota(shown.begin(), shown.end(), 0);
  const bool cut = shown.size() > kMostLines;
  if (cut) {
    std::ranges::stable_sort(shown, std::greater(),
                             [&](int label) { return findings.evaluation.hits(label).actual; });
    shown.resize(kMostLines);
  }
  TextTable table("lr");
  table.AddRow({"", AmountHeading(findings), "precision", "recall", "F1"});
  for (const int label : shown) {
    const Hits& hits = findings.evaluation.hits(label);
    table.AddRow({labels[label], AmountText(hits.actual), Percent(hits.precision()),
                  Percent(hits.recall()), Percent(hits.f1())});
  }
  return absl::StrCat(cut ? "\nThe commonest classes (--json has all)\n" : "\nClasses\n",
                      table.Render("  "));
}

std::string ConfusionText(const Findings& findings) {
  const std::vector<std::string> labels = ActualLabels(findings);
  const int classes = ClassCount(findings.schema);
  if (classes > kMostClassesInText) {
    std::vector<Cell> mistakes = Mistakes(findings.evaluation);
    if (mistakes.empty()) return "";
    mistakes.resize(std::min<size_t>(mistakes.size(), 10));
    TextTable table("llr");
    table.AddRow({"actual", "predicted", AmountHeading(findings)});
    for (const Cell& cell : mistakes) {
      table.AddRow({labels[cell.actual], labels[cell.predicted], AmountText(cell.rows)});
    }
    return absl::StrCat("\nThe commonest confusions\n", table.Render("  "));
  }
  TextTable table("lr");
  std::vector<std::string> heading = {""};
  heading.insert(heading.end(), labels.begin(), labels.begin() + classes);
  table.AddRow(heading);
  for (size_t actual = 0; actual < labels.size(); ++actual) {
    std::vector<std::string> cells = {labels[actual]};
    for (int predicted = 0; predicted < classes; ++predicted) {
      cells.push_back(AmountText(findings.evaluation.confused(actual, predicted)));
    }
    table.AddRow(cells);
  }
  return absl::StrCat("\nConfusion matrix (actual down, predicted across)\n", table.Render("  "));
}

std::string ThresholdsText(const PositiveReport& report, std::optional<double> chosen) {
  TextTable table("rrrrrrrl");
  table.AddRow({"threshold", "flagged", "false alarms", "missed", "precision", "recall", "F1"});
  for (const auto& [threshold, hits] : report.thresholds) {
    table.AddRow({FormatNumber(threshold), AmountText(hits.predicted),
                  AmountText(hits.predicted - hits.correct), AmountText(hits.actual - hits.correct),
                  Percent(hits.precision()), Percent(hits.recall()), Percent(hits.f1()),
                  threshold == chosen ? "<- chosen" : ""});
  }
  return absl::StrCat("\nThresholds\n", table.Render("  "));
}

std::string LiftText(const PositiveReport& report) {
  if (report.deciles.empty()) return "";
  TextTable table("r");
  table.AddRow({"decile", "rate", "lift", "found so far"});
  for (size_t i = 0; i < report.deciles.size(); ++i) {
    const PositiveReport::Decile& decile = report.deciles[i];
    table.AddRow({absl::StrCat(i + 1), Percent(decile.rate), absl::StrFormat("%.2f", decile.lift),
                  Percent(decile.captured)});
  }
  return absl::StrCat("\nLift by decile, likeliest rows first\n", table.Render("  "));
}

std::string CalibrationText(const Findings& findings) {
  TextTable table("lr");
  table.AddRow({"probability", AmountHeading(findings), "predicted", "observed"});
  for (const PositiveReport::Bin& bin : findings.positive->calibration) {
    table.AddRow({absl::StrFormat("%.1f to %.1f", bin.low, bin.high), AmountText(bin.rows),
                  Percent(bin.predicted), Percent(bin.observed)});
  }
  return absl::StrCat("\nCalibration\n", table.Render("  "));
}

std::string PositiveText(const Findings& findings) {
  const PositiveReport& report = *findings.positive;
  TextTable table("lr");
  table.AddRow({"precision-recall AUC", ScoreText(v1::METRIC_AUC, report.pr_auc)});
  table.AddRow({"ROC AUC", ScoreText(v1::METRIC_AUC, report.auc)});
  table.AddRow({"Brier score", ScoreText(v1::METRIC_AUC, report.brier)});
  return absl::StrCat(
      "\nFinding ", Quoted(findings.schema.target().levels(*findings.rule.positive)), ", which is ",
      Percent(report.rate), " of the ", AmountHeading(findings), "\n", table.Render("  "),
      ThresholdsText(report, findings.rule.threshold), LiftText(report), CalibrationText(findings));
}

std::string ImportanceText(const v1::Schema& schema, const Importances& importances) {
  TextTable table("lrl");
  for (size_t i = 0; i < std::min(importances.columns.size(), kMostLines); ++i) {
    const ColumnImportance& column = importances.columns[i];
    table.AddRow({schema.features(column.column).name(),
                  DifferenceText(importances.metric, column.importance),
                  "± " + DifferenceText(importances.metric, column.spread)});
  }
  return absl::StrCat("\nPermutation importance: how much worse ", MetricName(importances.metric),
                      " gets when a column is shuffled, on ", Count(importances.rows, "row"), "\n",
                      table.Render("  "),
                      importances.columns.size() > kMostLines ? "  --json has the rest\n" : "");
}

Json HitsJson(Json json, const Hits& hits) {
  json["precision"] = hits.precision();
  json["recall"] = hits.recall();
  json["f1"] = hits.f1();
  return json;
}

void AddClasses(const Findings& findings, Json& json) {
  const std::vector<std::string> labels = ActualLabels(findings);
  const int classes = ClassCount(findings.schema);
  json["unseen_label_rows"] = findings.unseen_rows;
  for (int label = 0; label < classes; ++label) {
    const Hits& hits = findings.evaluation.hits(label);
    json["classes"].push_back(
        HitsJson({{"label", labels[label]}, {"rows", AmountJson(hits.actual)}}, hits));
  }
  if (classes > kMostClassesInJson) {
    Json& mistakes = json["mistakes"] = Json::array();
    for (const Cell& cell : Mistakes(findings.evaluation)) {
      mistakes.push_back({{"actual", labels[cell.actual]},
                          {"predicted", labels[cell.predicted]},
                          {"rows", AmountJson(cell.rows)}});
    }
    return;
  }
  for (size_t actual = 0; actual < labels.size(); ++actual) {
    Json& row = json["confusion_matrix"].emplace_back();
    for (int predicted = 0; predicted < classes; ++predicted) {
      row.push_back(AmountJson(findings.evaluation.confused(actual, predicted)));
    }
  }
}

void AddPositive(const Findings& findings, Json& json) {
  const PositiveReport& report = *findings.positive;
  json["positive"] = findings.schema.target().levels(*findings.rule.positive);
  json["threshold"] = findings.rule.threshold ? Json(*findings.rule.threshold) : Json();
  json["positive_rate"] = report.rate;
  json["positive_auc"] = report.auc;
  json["pr_auc"] = report.pr_auc;
  json["brier"] = report.brier;
  for (const auto& [threshold, hits] : report.thresholds) {
    json["thresholds"].push_back(
        HitsJson({{"threshold", threshold},
                  {"flagged", AmountJson(hits.predicted)},
                  {"false_alarms", AmountJson(hits.predicted - hits.correct)},
                  {"missed", AmountJson(hits.actual - hits.correct)}},
                 hits));
  }
  Json& lift = json["lift"] = Json::array();
  for (const PositiveReport::Decile& decile : report.deciles) {
    lift.push_back({{"decile", lift.size() + 1},
                    {"rate", decile.rate},
                    {"lift", decile.lift},
                    {"captured", decile.captured}});
  }
  for (const PositiveReport::Bin& bin : report.calibration) {
    json["calibration"].push_back({{"low", bin.low},
                                   {"high", bin.high},
                                   {"rows", AmountJson(bin.rows)},
                                   {"predicted", bin.predicted},
                                   {"observed", bin.observed}});
  }
}

}  // namespace

std::string EvaluationText(const Findings& findings) {
  std::string text = absl::StrCat(
      "Scores on ", Count(findings.scores.rows(), "row"),
      findings.training_table ? " (the table that the model was trained on)" : "",
      findings.weight.empty() ? "" : ", weighted by " + Quoted(findings.weight),
      findings.rule.threshold ? ", " + ThresholdText(findings.rule, findings.schema.target()) : "",
      "\n", ScoreTable({{"model", &findings.scores}, {"baseline", &findings.baseline}}));
  if (ClassCount(findings.schema) > 0) text += ClassesText(findings) + ConfusionText(findings);
  if (findings.positive) text += PositiveText(findings);
  if (findings.importances) text += ImportanceText(findings.schema, *findings.importances);
  return text;
}

Json EvaluationJson(const Findings& findings) {
  const bool classification = ClassCount(findings.schema) > 0;
  Json json = ScoresJson(findings.scores, classification);
  json["baseline"] = ScoresJson(findings.baseline, classification);
  json["skipped_rows"] = findings.skipped_rows;
  json["weight"] = findings.weight.empty() ? Json() : Json(findings.weight);
  json["training_table"] = findings.training_table;
  if (classification) AddClasses(findings, json);
  if (findings.positive) AddPositive(findings, json);
  if (findings.importances) {
    json["importance_metric"] = MetricWord(findings.importances->metric);
    json["importance_rows"] = findings.importances->rows;
    for (const ColumnImportance& column : findings.importances->columns) {
      json["importances"].push_back({{"column", findings.schema.features(column.column).name()},
                                     {"importance", column.importance},
                                     {"spread", column.spread}});
    }
  }
  return json;
}

}  // namespace hornbeam
