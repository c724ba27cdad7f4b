#include "core/model/evaluation.h"

#include <algorithm>
#include <cmath>

namespace hornbeam {
namespace {

double Ratio(double part, double whole) { return whole > 0 ? part / whole : NAN; }

double AveragePrecision(std::span<const Ranking::Step> steps) {
  double positives = 0, rows = 0, area = 0;
  for (const Ranking::Step& step : steps) {
    positives += step.positive;
    rows += step.positive + step.negative;
    area += step.positive * positives / rows;
  }
  return Ratio(area, positives);
}

std::vector<PositiveReport::Decile> Deciles(std::span<const Ranking::Step> steps, double rows,
                                            double positives) {
  std::vector<PositiveReport::Decile> deciles;
  // What the steps before `next` hold, and what the deciles so far hold.
  size_t next = 0;
  double passed_rows = 0, passed_positives = 0, captured = 0;
  const auto size = [&] { return steps[next].positive + steps[next].negative; };
  for (int decile = 1; decile <= 10; ++decile) {
    const double edge = rows * decile / 10;
    for (; next + 1 < steps.size() && passed_rows + size() <= edge; ++next) {
      passed_rows += size();
      passed_positives += steps[next].positive;
    }
    const double reached = passed_positives + steps[next].positive * (edge - passed_rows) / size();
    const double rate = (reached - captured) / (rows / 10);
    deciles.push_back({rate, rate * rows / positives, reached / positives});
    captured = reached;
  }
  return deciles;
}

}  // namespace

double Hits::precision() const { return Ratio(correct, predicted); }
double Hits::recall() const { return Ratio(correct, actual); }
double Hits::f1() const { return Ratio(2.0 * correct, predicted + actual); }

PositiveTally::PositiveTally(std::optional<double> threshold) {
  std::vector<double> values = {0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9};
  if (threshold && std::ranges::count(values, *threshold) == 0) values.push_back(*threshold);
  std::ranges::sort(values);
  for (const double value : values) thresholds_.push_back({.threshold = value});
  for (size_t i = 0; i < bins_.size(); ++i) bins_[i] = {.low = i / 10.0, .high = (i + 1) / 10.0};
}

void PositiveTally::Add(double probability, bool positive, double weight) {
  if (std::isnan(probability)) probability = 0;
  const double hit = positive ? weight : 0, error = probability - (positive ? 1 : 0);
  ++rows_;
  weight_ += weight;
  positives_ += hit;
  squared_error_ += weight * error * error;
  ranking_.Add(probability, positive, weight);
  for (auto& [threshold, hits] : thresholds_) {
    if (probability < threshold) break;
    hits.predicted += weight;
    hits.correct += hit;
  }
  PositiveReport::Bin& bin = bins_[static_cast<size_t>(std::clamp(probability * 10, 0.0, 9.0))];
  bin.rows += weight;
  bin.predicted += weight * probability;
  bin.observed += hit;
}

PositiveReport PositiveTally::Report() {
  PositiveReport report{.rate = Ratio(positives_, weight_),
                        .auc = ranking_.Auc(),
                        .pr_auc = AveragePrecision(ranking_.Steps()),
                        .brier = Ratio(squared_error_, weight_),
                        .thresholds = thresholds_};
  for (PositiveReport::Threshold& row : report.thresholds) row.hits.actual = positives_;
  if (rows_ >= 10 && positives_ > 0)
    report.deciles = Deciles(ranking_.Steps(), weight_, positives_);
  for (const PositiveReport::Bin& bin : bins_) {
    if (bin.rows == 0) continue;
    report.calibration.push_back(
        {bin.low, bin.high, bin.rows, bin.predicted / bin.rows, bin.observed / bin.rows});
  }
  return report;
}

Evaluation::Evaluation(int classes, const DecisionRule& rule)
    : rule_(rule),
      scorer_(classes, /*with_auc=*/true),
      hits_(classes + 1),
      positive_(rule.threshold) {}

void Evaluation::Add(const Outcomes& outcomes) {
  if (outcomes.classes == 0) {
    scorer_.Add(outcomes);
    return;
  }
  const std::vector<int> decided = rule_.Decide(outcomes.classes, outcomes.predictions);
  scorer_.Add(outcomes, decided);
  for (size_t row = 0; row < decided.size(); ++row) {
    const int actual = static_cast<int>(outcomes.targets[row]);
    const double weight = outcomes.weight(row);
    if (weight == 0) continue;
    confusion_[{actual, decided[row]}] += weight;
    hits_[actual].actual += weight;
    hits_[decided[row]].predicted += weight;
    if (actual == decided[row]) hits_[actual].correct += weight;
    if (rule_.positive) {
      positive_.Add(outcomes.probabilities(row)[*rule_.positive], actual == *rule_.positive,
                    weight);
    }
  }
}

double Evaluation::confused(int actual, int predicted) const {
  const auto cell = confusion_.find({actual, predicted});
  return cell == confusion_.end() ? 0 : cell->second;
}

}  // namespace hornbeam
