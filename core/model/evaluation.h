// Everything that a model's predictions on labelled rows show, gathered in bounded memory.
// A figure that the rows do not define is NaN. A row counts as often as its weight says.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/model/decision_rule.h"
#include "core/model/scores.h"

namespace hornbeam {

// How well one class is found.
struct Hits {
  double actual = 0;
  double predicted = 0;
  double correct = 0;

  double precision() const;
  double recall() const;
  double f1() const;
};

// The positive class against the rest, by its probability.
struct PositiveReport {
  struct Threshold {
    double threshold = 0;
    Hits hits;
  };
  // Rows that share a probability across a boundary are split in proportion.
  struct Decile {
    double rate = 0;
    // The rate over that of all rows.
    double lift = 0;
    // The share of all positives that this decile and the likelier ones hold.
    double captured = 0;
  };
  // The rows whose probability lies in [low, high).
  struct Bin {
    double low = 0;
    double high = 0;
    double rows = 0;
    double predicted = 0;
    double observed = 0;
  };

  double rate = 0;
  double auc = 0;
  // The area under the precision-recall steps, also called average precision.
  double pr_auc = 0;
  double brier = 0;
  std::vector<Threshold> thresholds;
  // The likeliest first. Empty under ten rows, or with no positives.
  std::vector<Decile> deciles;
  // Those that hold rows.
  std::vector<Bin> calibration;
};

class PositiveTally {
 public:
  // `threshold` joins the standard ones.
  explicit PositiveTally(std::optional<double> threshold);

  void Add(double probability, bool positive, double weight);
  PositiveReport Report();
  Ranking& ranking() { return ranking_; }

 private:
  int64_t rows_ = 0;
  double weight_ = 0;
  double positives_ = 0;
  double squared_error_ = 0;
  Ranking ranking_;
  // Ascending.
  std::vector<PositiveReport::Threshold> thresholds_;
  // `predicted` and `observed` are sums until the report.
  std::array<PositiveReport::Bin, 10> bins_;
};

class Evaluation {
 public:
  Evaluation(int classes, const DecisionRule& rule);

  void Add(const Outcomes& outcomes);

  v1::Scores scores() { return scorer_.Result(); }
  // An index of `classes` stands for all labels that the model never saw.
  const Hits& hits(int label) const { return hits_[label]; }
  double confused(int actual, int predicted) const;
  // Keyed by the actual class and the predicted one. Holds no zeros.
  const absl::flat_hash_map<std::pair<int, int>, double>& confusion() const { return confusion_; }
  // Requires a rule with a positive class.
  PositiveTally& positive() { return positive_; }

 private:
  DecisionRule rule_;
  Scorer scorer_;
  std::vector<Hits> hits_;
  absl::flat_hash_map<std::pair<int, int>, double> confusion_;
  PositiveTally positive_;
};

}  // namespace hornbeam
