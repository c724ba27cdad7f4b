// How good predictions are. Sums run in row order and use no libm function that varies between
// machines, so a score may decide a model's bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/summary.pb.h"

namespace hornbeam {

// Some rows' predictions beside the truth.
struct Outcomes {
  // 0 for regression.
  int classes = 0;
  // Row by row: a probability per class, or one value.
  std::span<const double> predictions;
  // Each row's class index or value. An index of `classes` is a label that the model never saw.
  std::span<const double> targets;
  // Empty when all are 1.
  std::span<const double> weights;

  double weight(size_t row) const { return weights.empty() ? 1.0 : weights[row]; }
  std::span<const double> probabilities(size_t row) const {
    return predictions.subspan(row * classes, classes);
  }
};

// The class with the highest probability; of equals, the first.
int PredictedClass(std::span<const double> probabilities);

// One metric over `outcomes`; NaN where it is undefined (no rows, or AUC with one class present).
// With more than two classes, AUC is the mean of each class's against the rest.
double Score(v1::Metric metric, const Outcomes& outcomes);

// `metric`, or for METRIC_UNSPECIFIED accuracy or RMSE.
v1::Metric MetricOrDefault(v1::Metric metric, int classes);
bool HigherIsBetter(v1::Metric metric);
// Strictly better. Any number is better than NaN.
bool IsBetter(v1::Metric metric, double score, double than);
// For people: "accuracy", "AUC", "log loss", "RMSE".
std::string_view MetricName(v1::Metric metric);
std::optional<double> MetricValue(v1::Metric metric, const v1::Scores& scores);

struct Spread {
  double mean = 0;
  // The sample standard deviation.
  double deviation = 0;
};

// Requires at least two values.
Spread SpreadOf(std::span<const double> values);

// Rows ordered by the probability that they were given of one class. Exact up to `capacity`
// distinct probabilities; beyond that, neighbours are pooled so that memory stays bounded, and
// areas under curves are off by the order of 1 / capacity.
class Ranking {
 public:
  // The weight of the rows that share one probability.
  struct Step {
    double probability = 0;
    double positive = 0;
    double negative = 0;
  };

  static constexpr size_t kCapacity = size_t{1} << 20;

  explicit Ranking(size_t capacity = kCapacity) : capacity_(capacity) {}

  void Add(double probability, bool positive, double weight);
  // Highest probability first.
  std::span<const Step> Steps();
  // The area under the ROC curve; NaN without both positives and negatives.
  double Auc();

 private:
  void Pool();

  size_t capacity_;
  std::vector<Step> steps_;
  size_t merged_ = 0;  // This many at the front are sorted and distinct.
};

// Adds up every score over batches of rows.
class Scorer {
 public:
  // AUC costs memory and a sort for each class, so it is optional.
  Scorer(int classes, bool with_auc);

  // `predicted` holds each row's class where that is not the likeliest, as under a threshold.
  void Add(const Outcomes& outcomes, std::span<const int> predicted = {});
  // The same where `outcomes.predictions` is one row's, and stands for every row's.
  void AddConstant(const Outcomes& outcomes);
  v1::Scores Result();

 private:
  // scale^2 * sum, so that squares neither overflow nor vanish.
  struct SumOfSquares {
    void Add(double value, double weight);
    double scale = 0;
    double sum = 0;
  };

  void AddClassified(const Outcomes& outcomes, std::span<const int> predicted);
  void AddRanked(const Outcomes& outcomes);
  void AddRegressed(const Outcomes& outcomes);
  double MeanAuc();

  int classes_;
  int64_t rows_ = 0;
  double weight_ = 0;
  double correct_ = 0;
  double log_loss_ = 0;
  // For the last classes: two classes need only the second's.
  std::vector<Ranking> rankings_;
  // These are of halved values, whose differences cannot overflow.
  double absolute_error_ = 0;  // The mean.
  SumOfSquares squared_error_;
  double target_mean_ = 0;
  SumOfSquares target_spread_;
};

}  // namespace hornbeam
