#include "core/model/scores.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/tree/cut_scores.h"
#include "core/tree/tree_index.h"
#include "core/util/parallel.h"
#include "core/util/portable_math.h"

namespace hornbeam {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

}  // namespace

int PredictedClass(std::span<const double> probabilities) { return WinningClass(probabilities); }

double Score(v1::Metric metric, const Outcomes& outcomes) {
  Scorer scorer(outcomes.classes, metric == v1::METRIC_AUC);
  scorer.Add(outcomes);
  return MetricValue(MetricOrDefault(metric, outcomes.classes), scorer.Result())
      .value_or(kUndefined);
}

v1::Metric MetricOrDefault(v1::Metric metric, int classes) {
  if (metric != v1::METRIC_UNSPECIFIED) return metric;
  return classes > 0 ? v1::METRIC_ACCURACY : v1::METRIC_RMSE;
}

bool HigherIsBetter(v1::Metric metric) {
  return metric == v1::METRIC_ACCURACY || metric == v1::METRIC_AUC;
}

bool IsBetter(v1::Metric metric, double score, double than) {
  if (std::isnan(than)) return !std::isnan(score);
  return HigherIsBetter(metric) ? score > than : score < than;
}

std::string_view MetricName(v1::Metric metric) {
  switch (metric) {
    case v1::METRIC_ACCURACY:
      return "accuracy";
    case v1::METRIC_AUC:
      return "AUC";
    case v1::METRIC_LOG_LOSS:
      return "log loss";
    case v1::METRIC_RMSE:
      return "RMSE";
    default:
      return "score";
  }
}

std::optional<double> MetricValue(v1::Metric metric, const v1::Scores& scores) {
  if (metric == v1::METRIC_ACCURACY && scores.has_accuracy()) return scores.accuracy();
  if (metric == v1::METRIC_AUC && scores.has_auc()) return scores.auc();
  if (metric == v1::METRIC_LOG_LOSS && scores.has_log_loss()) return scores.log_loss();
  if (metric == v1::METRIC_RMSE && scores.has_rmse()) return scores.rmse();
  return std::nullopt;
}

Spread SpreadOf(std::span<const double> values) {
  Spread spread;
  // A power of two scales exactly, and keeps the sum of large values finite.
  const double scale = std::bit_ceil(values.size());
  for (const double value : values) spread.mean += value / scale;
  spread.mean = spread.mean / values.size() * scale;
  for (const double value : values) {
    spread.deviation = std::hypot(spread.deviation, value - spread.mean);
  }
  spread.deviation /= std::sqrt(values.size() - 1);
  return spread;
}

void Ranking::Add(double probability, bool positive, double weight) {
  // NaN has no place in an order.
  if (weight <= 0 || std::isnan(probability)) return;
  steps_.push_back({probability, positive ? weight : 0, positive ? 0 : weight});
  // Merging at each doubling keeps the cost of a row constant, and ties then take no memory.
  if (steps_.size() >= 2 * merged_ + 4096 && Steps().size() > capacity_) Pool();
}

std::span<const Ranking::Step> Ranking::Steps() {
  // Stable, so that tied weights are summed in row order with any standard library.
  const auto higher = [](const Step& a, const Step& b) { return a.probability > b.probability; };
  std::stable_sort(steps_.begin() + merged_, steps_.end(), higher);
  std::inplace_merge(steps_.begin(), steps_.begin() + merged_, steps_.end(), higher);
  merged_ = 0;
  for (const Step step : steps_) {
    if (merged_ > 0 && steps_[merged_ - 1].probability == step.probability) {
      steps_[merged_ - 1].positive += step.positive;
      steps_[merged_ - 1].negative += step.negative;
    } else {
      steps_[merged_++] = step;
    }
  }
  steps_.resize(merged_);
  return steps_;
}

// Each side's share is limited on its own, so that rare positives stay finely ranked.
void Ranking::Pool() {
  Step limit;
  for (const Step& step : steps_) {
    limit.positive += 8 * step.positive / capacity_;
    limit.negative += 8 * step.negative / capacity_;
  }
  merged_ = 1;
  for (size_t i = 1; i < steps_.size(); ++i) {
    const Step step = steps_[i];
    Step& pool = steps_[merged_ - 1];
    if (pool.positive + step.positive > limit.positive ||
        pool.negative + step.negative > limit.negative) {
      steps_[merged_++] = step;
      continue;
    }
    pool.positive += step.positive;
    pool.negative += step.negative;
    const double share = (step.positive + step.negative) / (pool.positive + pool.negative);
    pool.probability += share * (step.probability - pool.probability);
  }
  steps_.resize(merged_);
}

double Ranking::Auc() {
  double positives = 0, negatives = 0, area = 0;
  for (const Step& step : Steps()) {
    area += step.negative * (positives + step.positive / 2);
    positives += step.positive;
    negatives += step.negative;
  }
  return positives > 0 && negatives > 0 ? area / positives / negatives : kUndefined;
}

void Scorer::SumOfSquares::Add(double value, double weight) {
  const double size = std::abs(value);
  if (size == 0 || weight == 0) return;
  if (size > scale) {
    sum *= (scale / size) * (scale / size);
    scale = size;
  }
  sum += weight * (size / scale) * (size / scale);
}

Scorer::Scorer(int classes, bool with_auc) : classes_(classes) {
  if (!with_auc || classes < 2) return;
  const size_t capacity =
      std::clamp<size_t>(2 * Ranking::kCapacity / classes, 1024, Ranking::kCapacity);
  rankings_.assign(classes == 2 ? 1 : classes, Ranking(capacity));
}

void Scorer::Add(const Outcomes& outcomes, std::span<const int> predicted) {
  rows_ += outcomes.targets.size();
  if (classes_ == 0) {
    AddRegressed(outcomes);
  } else {
    AddClassified(outcomes, predicted);
    AddRanked(outcomes);
  }
}

void Scorer::AddConstant(const Outcomes& outcomes) {
  if (classes_ == 0) {
    const std::vector<double> repeated(outcomes.targets.size(), outcomes.predictions[0]);
    Add({0, repeated, outcomes.targets, outcomes.weights});
    return;
  }
  // The rows of one class are all alike, so they count as one heavy row.
  std::vector<double> weights(classes_ + 1);
  for (size_t row = 0; row < outcomes.targets.size(); ++row) {
    weights[static_cast<size_t>(outcomes.targets[row])] += outcomes.weight(row);
  }
  rows_ += outcomes.targets.size();
  for (int label = 0; label <= classes_; ++label) {
    if (weights[label] == 0) continue;
    const double target = label;
    const Outcomes one{classes_, outcomes.predictions, {&target, 1}, {&weights[label], 1}};
    AddClassified(one, {});
    AddRanked(one);
  }
}

void Scorer::AddClassified(const Outcomes& outcomes, std::span<const int> predicted) {
  for (size_t row = 0; row < outcomes.targets.size(); ++row) {
    const std::span<const double> probabilities = outcomes.probabilities(row);
    const int actual = static_cast<int>(outcomes.targets[row]);
    const int chosen = predicted.empty() ? PredictedClass(probabilities) : predicted[row];
    const double probability = actual < classes_ ? probabilities[actual] : 0;
    const double weight = outcomes.weight(row);
    weight_ += weight;
    if (chosen == actual) correct_ += weight;
    log_loss_ -= weight * std::numbers::ln2 * Log2(std::max(kLeastProbability, probability));
  }
}

void Scorer::AddRanked(const Outcomes& outcomes) {
  ParallelFor(rankings_.size(), [&](size_t i) {
    const size_t label = classes_ - rankings_.size() + i;
    for (size_t row = 0; row < outcomes.targets.size(); ++row) {
      rankings_[i].Add(outcomes.probabilities(row)[label], outcomes.targets[row] == label,
                       outcomes.weight(row));
    }
  });
}

void Scorer::AddRegressed(const Outcomes& outcomes) {
  for (size_t row = 0; row < outcomes.targets.size(); ++row) {
    const double weight = outcomes.weight(row);
    if (weight <= 0) continue;
    const double target = outcomes.targets[row] / 2;
    const double error = outcomes.predictions[row] / 2 - target;
    const double share = weight / (weight_ + weight);
    absolute_error_ += (std::abs(error) - absolute_error_) * share;
    squared_error_.Add(error, weight);
    // Welford's update, which stays accurate when the mean is far larger than the spread.
    const double deviation = target - target_mean_;
    target_spread_.Add(deviation, weight_ * share);
    target_mean_ += deviation * share;
    weight_ += weight;
  }
}

double Scorer::MeanAuc() {
  std::vector<double> areas(rankings_.size());
  ParallelFor(areas.size(), [&](size_t i) { areas[i] = rankings_[i].Auc(); });
  std::erase_if(areas, [](double area) { return std::isnan(area); });
  double sum = 0;
  for (const double area : areas) sum += area;
  return areas.empty() ? kUndefined : sum / areas.size();
}

v1::Scores Scorer::Result() {
  v1::Scores scores;
  scores.set_rows(rows_);
  if (weight_ <= 0) return scores;
  if (classes_ > 0) {
    scores.set_accuracy(correct_ / weight_);
    scores.set_log_loss(log_loss_ / weight_);
    if (const double auc = MeanAuc(); !std::isnan(auc)) scores.set_auc(auc);
    return scores;
  }
  const double rmse = squared_error_.scale * std::sqrt(squared_error_.sum / weight_);
  const double spread = target_spread_.scale * std::sqrt(target_spread_.sum / weight_);
  const double r2 = 1 - (rmse / spread) * (rmse / spread);
  if (std::isfinite(2 * rmse)) scores.set_rmse(2 * rmse);
  if (std::isfinite(2 * absolute_error_)) scores.set_mae(2 * absolute_error_);
  if (std::isfinite(r2)) scores.set_r2(r2);
  return scores;
}

}  // namespace hornbeam
