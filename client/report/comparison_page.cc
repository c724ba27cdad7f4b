#include "client/report/comparison_page.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/report/figures.h"
#include "core/table/table.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

constexpr int kMostClassesInAMatrix = 30;
constexpr size_t kImportancesShown = 12;

auto Models(const Comparison& comparison) {
  return comparison.contenders |
         std::views::filter([](const Contender& one) { return one.predictor != nullptr; });
}

BarChart ScoreChart(const Comparison& comparison) {
  BarChart chart{
      .title = absl::StrCat("Mean ", MetricName(comparison.metric)),
      .note = absl::StrCat(HigherIsBetter(comparison.metric) ? "Higher" : "Lower",
                           " is better. Whiskers: one standard deviation over the folds.")};
  for (const Contender& contender : comparison.contenders) {
    const Spread score = SpreadOf(contender.scores);
    chart.bars.push_back(
        {contender.name, score.mean, ScoreText(comparison.metric, score.mean), score.deviation});
  }
  return chart;
}

BarChart ImportanceChart(const Comparison& comparison) {
  BarChart chart{.title = "Most important columns", .note = "The mean over all models and folds."};
  for (size_t i = 0; i < comparison.importances.size(); ++i) {
    const double share = comparison.importances[i];
    chart.bars.push_back({comparison.schema.features(i).name(), share, Percent(share)});
  }
  std::ranges::stable_sort(chart.bars, std::greater(), &BarChart::Bar::value);
  chart.bars.resize(std::min(chart.bars.size(), kImportancesShown));
  return chart;
}

MatrixChart ConfusionChart(const v1::Schema& schema, const Contender& model) {
  const std::vector<std::string> labels(schema.target().levels().begin(),
                                        schema.target().levels().end());
  MatrixChart chart{.title = model.name,
                    .columns = {.label = "predicted", .names = labels},
                    .rows = {.label = "actual", .names = labels}};
  for (size_t actual = 0; actual < labels.size(); ++actual) {
    for (size_t predicted = 0; predicted < labels.size(); ++predicted) {
      chart.values.push_back(model.pooled->confused(actual, predicted));
    }
  }
  return chart;
}

// The line at zero spans every model's predictions, and an upright one every model's errors, so
// that all the charts have one scale.
XyChart ResidualChart(const Comparison& comparison, const Contender& model) {
  double left = INFINITY, right = -INFINITY, low = 0, high = 0;
  for (const Contender& any : Models(comparison)) {
    left = std::min(left, std::ranges::min(any.residuals.x));
    right = std::max(right, std::ranges::max(any.residuals.x));
    low = std::min(low, std::ranges::min(any.residuals.y));
    high = std::max(high, std::ranges::max(any.residuals.y));
  }
  return {
      .title = model.name,
      .x = {"predicted"},
      .y = {"actual − predicted"},
      .series = {
          model.residuals,
          {.x = {left, right, NAN, left, left}, .y = {0, 0, NAN, low, high}, .reference = true}}};
}

void AddMistakes(const Comparison& comparison, Page& page) {
  const int classes = ClassCount(comparison.schema);
  page.AddSection(classes > 0 ? "Confusion matrices" : "Residuals");
  if (classes > kMostClassesInAMatrix) {
    page.AddText(absl::StrCat(Count(classes), " classes are too many to draw. `hornbeam evaluate` ",
                              "lists the commonest confusions."));
    return;
  }
  page.AddText(absl::StrCat(classes > 0 ? "Every row" : "A sample of rows",
                            ", predicted by the fold's model that did not see it."));
  for (const Contender& model : Models(comparison)) {
    if (classes > 0) {
      page.Add(ConfusionChart(comparison.schema, model));
    } else {
      page.Add(ResidualChart(comparison, model));
    }
  }
}

// Adds a model's line to both charts, with a point for each two-hundredth of the way.
void AddRankingLines(const Contender& model, XyChart& roc, XyChart& precision) {
  const std::span<const Ranking::Step> steps = model.pooled->positive().ranking().Steps();
  Ranking::Step all, passed;
  for (const Ranking::Step& step : steps) {
    all.positive += step.positive;
    all.negative += step.negative;
  }
  Series& roc_line = roc.series.emplace_back(Series{model.name, {0}, {0}});
  Series& precision_line = precision.series.emplace_back(Series{model.name});
  for (const Ranking::Step& step : steps) {
    passed.positive += step.positive;
    passed.negative += step.negative;
    const double recall = passed.positive / all.positive, alarms = passed.negative / all.negative;
    const double moved = recall - roc_line.y.back() + alarms - roc_line.x.back();
    if (moved < 0.01 && &step != &steps.back()) continue;
    roc_line.x.push_back(alarms);
    roc_line.y.push_back(recall);
    precision_line.x.push_back(recall);
    precision_line.y.push_back(passed.positive / (passed.positive + passed.negative));
  }
}

void AddRankingCurves(const Comparison& comparison, Page& page) {
  const Series diagonal{.x = {0, 1}, .y = {0, 1}, .reference = true};
  XyChart roc{.title = "ROC", .x = {"false alarm rate"}, .y = {"recall"}};
  XyChart precision{.title = "Precision and recall", .x = {"recall"}, .y = {"precision"}};
  XyChart calibration{
      .title = "Calibration", .x = {"predicted probability"}, .y = {"observed share"}};
  for (const Contender& model : Models(comparison)) {
    AddRankingLines(model, roc, precision);
    Series& line = calibration.series.emplace_back(Series{model.name});
    for (const PositiveReport::Bin& bin : model.pooled->positive().Report().calibration) {
      line.x.push_back(bin.predicted);
      line.y.push_back(bin.observed);
    }
  }
  roc.series.push_back(diagonal);
  calibration.series.push_back(diagonal);
  page.AddSection("Finding " + Quoted(comparison.schema.target().levels(*comparison.positive)));
  for (const XyChart* chart : {&roc, &precision, &calibration}) page.Add(*chart);
}

void AddTrainingCurves(const Comparison& comparison, Page& page) {
  bool first = true;
  for (const Contender& model : Models(comparison)) {
    if (!model.curve) continue;
    if (std::exchange(first, false)) page.AddSection("Training on the first fold");
    XyChart chart = *model.curve;
    chart.title = absl::StrCat(model.name, ": ", chart.title);
    page.Add(chart);
  }
}

}  // namespace

std::string ComparisonPage(const Comparison& comparison, const BoundaryDrawer* boundaries) {
  Page page("Which model predicts " + comparison.schema.target().name() + " best?",
            comparison.Description());
  page.AddCallout(absl::StrJoin(comparison.Verdict(), " "));
  page.Add(comparison.Table());
  page.Add(ScoreChart(comparison));
  page.Add(ImportanceChart(comparison));
  page.AddSection("Decision boundaries");
  if (boundaries == nullptr) {
    page.AddText("The table has no two columns that can be drawn.");
  } else {
    page.AddText(boundaries->caption());
    for (const Contender& model : Models(comparison)) {
      page.Add(boundaries->Draw(model.name, *model.predictor));
    }
  }
  AddMistakes(comparison, page);
  if (comparison.positive) AddRankingCurves(comparison, page);
  AddTrainingCurves(comparison, page);
  return page.Html();
}

}  // namespace hornbeam
