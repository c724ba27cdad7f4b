#include "core/model/scores.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/model/calibration.h"
#include "core/model/fold_difference.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

struct Rows {
  int classes = 0;
  std::vector<double> predictions, targets, weights;

  Outcomes outcomes() const { return {classes, predictions, targets, weights}; }
};

// Votes in steps of 1/`steps`, and labels drawn in proportion to (vote + smoothing) ^ power.
Rows Votes(int classes, int count, int steps, double smoothing, double power) {
  Random random(classes);
  Rows rows{classes};
  for (int row = 0; row < count; ++row) {
    std::vector<double> votes(classes), odds(classes);
    for (int left = steps, label = row % classes, i = 0; i < classes; ++i) {
      const int taken = i + 1 == classes ? left : random.Below(left + 1);
      votes[(label + i) % classes] = 1.0 * taken / steps;
      left -= taken;
    }
    for (int i = 0; i < classes; ++i) odds[i] = std::pow(votes[i] + smoothing, power);
    std::partial_sum(odds.begin(), odds.end(), odds.begin());
    rows.targets.push_back(std::ranges::upper_bound(odds, random.Uniform() * odds.back()) -
                           odds.begin());
    rows.predictions.insert(rows.predictions.end(), votes.begin(), votes.end());
    rows.weights.push_back(0.5 + random.Below(3));
  }
  return rows;
}

double AucByPairs(const Outcomes& rows, int label) {
  double won = 0, all = 0;
  for (size_t a = 0; a < rows.targets.size(); ++a) {
    for (size_t b = 0; b < rows.targets.size(); ++b) {
      if (rows.targets[a] != label || rows.targets[b] == label) continue;
      const double gap = rows.probabilities(a)[label] - rows.probabilities(b)[label];
      all += rows.weight(a) * rows.weight(b);
      won += rows.weight(a) * rows.weight(b) * (gap > 0 ? 1 : gap == 0 ? 0.5 : 0);
    }
  }
  return won / all;
}

TEST(ScoresTest, WeightedAucWithTiesEqualsCountingPairs) {
  for (const int classes : {2, 4}) {
    const Rows rows = Votes(classes, 400, 10, 0.1, 1);
    double expected = 0;
    for (int label = 0; label < classes; ++label) expected += AucByPairs(rows.outcomes(), label);
    EXPECT_NEAR(Score(v1::METRIC_AUC, rows.outcomes()), expected / classes, 1e-12);
  }
}

TEST(ScoresTest, AFullRankingStaysSmallAndClose) {
  Random random(3);
  Ranking exact, pooled(2048);
  for (int row = 0; row < 200'000; ++row) {
    const double probability = std::pow(random.Uniform(), 20);
    const bool positive = random.Uniform() < probability;
    exact.Add(probability, positive, 1);
    pooled.Add(probability, positive, 1);
  }
  EXPECT_EQ(exact.Steps().size(), 200'000);
  EXPECT_LT(pooled.Steps().size(), 10'000);
  EXPECT_NEAR(pooled.Auc(), exact.Auc(), 1.0 / 2048);
}

TEST(ScoresTest, RegressionScoresHoldAtAnyScale) {
  for (const double scale : {1e-200, 1.0, 1e200}) {
    Rows rows{0, {1 * scale, 2 * scale, 6 * scale}, {1 * scale, 3 * scale, 4 * scale}, {1, 1, 2}};
    Scorer scorer(0, false);
    scorer.Add(rows.outcomes());
    const v1::Scores scores = scorer.Result();
    EXPECT_NEAR(scores.rmse() / scale, 1.5, 1e-12);
    EXPECT_NEAR(scores.mae() / scale, 1.25, 1e-12);
    EXPECT_NEAR(scores.r2(), 1 - 9.0 / 6, 1e-12);
  }
}

TEST(ScoresTest, AnErrorMayBeLargerThanAnyDouble) {
  const Rows rows{0, {1.5e308, 0, 0, 0}, {-1.5e308, 0, 0, 0}};
  EXPECT_DOUBLE_EQ(Score(v1::METRIC_RMSE, rows.outcomes()), 1.5e308);
}

TEST(ScoresTest, UndefinedIsNotZero) {
  EXPECT_TRUE(std::isnan(Score(v1::METRIC_RMSE, {})));
  EXPECT_TRUE(std::isnan(Score(v1::METRIC_AUC, Rows{2, {0.2, 0.8}, {1}}.outcomes())));
  EXPECT_TRUE(IsBetter(v1::METRIC_RMSE, 5, NAN));
  EXPECT_FALSE(IsBetter(v1::METRIC_AUC, NAN, 0));
}

TEST(CalibrationTest, RecoversTheCurveThatMadeTheLabels) {
  for (const int classes : {2, 5}) {
    const Rows rows = Votes(classes, 40'000, 32, 0.125, 2);
    const v1::Calibration fitted = FitCalibration(rows.outcomes()).value();
    EXPECT_EQ(fitted.smoothing(), 0.125);
    EXPECT_NEAR(fitted.power(), 2, 0.1);
  }
}

TEST(CalibrationTest, FollowsItsFormulaAndKeepsTheWinner) {
  Rows rows = Votes(3, 2000, 6, 0.1, 1);
  const double above = std::nextafter(0.5, 1.0);
  rows.predictions.insert(rows.predictions.end(), {0.5, above, 0, 0, 0.5, above, above, 0.5, 0});
  for (const auto& [smoothing, power] : {std::pair{1.0, 0.1}, {0x1p-12, 16.0}, {0.125, 1.7}}) {
    v1::Calibration calibration;
    calibration.set_smoothing(smoothing);
    calibration.set_power(power);
    Rows calibrated = rows;
    Calibrate(calibration, 3, calibrated.predictions);
    for (size_t row = 0; row < rows.predictions.size() / 3; ++row) {
      const auto votes = rows.outcomes().probabilities(row);
      const auto probabilities = calibrated.outcomes().probabilities(row);
      ASSERT_EQ(PredictedClass(probabilities), PredictedClass(votes));
      double total = 0;
      for (const double vote : votes) total += std::pow(vote + smoothing, power);
      ASSERT_NEAR(probabilities[0] * total / std::pow(votes[0] + smoothing, power), 1, 1e-12);
    }
  }
}

TEST(FoldDifferenceTest, WidensThePairedInterval) {
  // The differences have mean 3 and variance 2.5, and t with four degrees of freedom is 2.776.
  const FoldDifference five = CompareFolds({{11, 22, 33, 44, 55}}, {{10, 20, 30, 40, 50}});
  EXPECT_DOUBLE_EQ(five.mean, 3);
  EXPECT_NEAR(five.margin, 2.776 * std::sqrt(2.5 * (0.2 + 0.25)), 1e-9);
  EXPECT_FALSE(five.within_noise());
  // With nine it is 2.262.
  const std::vector<double> alternating = {1, -1, 1, -1, 1, -1, 1, -1, 1, -1}, zeros(10);
  const FoldDifference ten = CompareFolds(alternating, zeros);
  EXPECT_NEAR(ten.margin, 2.262 * std::sqrt(10.0 / 9 * (0.1 + 1.0 / 9)), 1e-3);
  EXPECT_TRUE(ten.within_noise());
}

}  // namespace
}  // namespace hornbeam
