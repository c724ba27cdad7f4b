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

// Rows ordered by the probability that they were given of one class.
class Ranking {
 public:
  // The weight of the rows that share one probability.
  struct Step {
    double probability = 0;
    double positive = 0;
    double negative = 0;
  };

  void Add(double probability, bool positive, double weight);
  // Highest probability first.
  std::span<const Step> Steps();
  // The area under the ROC curve; NaN without both positives and negatives.
  double Auc();

 private:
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
  v1::Scores Result();

  // Requires `with_auc`.
  Ranking& ranking(int class_index) { return rankings_[class_index]; }

 private:
  void AddClassified(std::span<const double> probabilities, int actual, double weight);
  void AddRegressed(double prediction, double actual, double weight);

  int classes_;
  int64_t rows_ = 0;
  double weight_ = 0;
  double correct_ = 0;
  double log_loss_ = 0;
  std::vector<Ranking> rankings_;
  // The squares of large doubles need the wider exponent.
  long double absolute_error_ = 0;
  long double squared_error_ = 0;
  long double target_mean_ = 0;
  long double target_squares_ = 0;
};

}  // namespace hornbeam
