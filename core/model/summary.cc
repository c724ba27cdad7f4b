#include "core/model/summary.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "core/model/calibration.h"
#include "core/model/fingerprint.h"
#include "core/model/options.h"
#include "core/model/predictor.h"
#include "core/model/row_sample.h"
#include "core/model/scores.h"
#include "core/net/attribution.h"
#include "core/table/row_blocks.h"
#include "core/table/row_split.h"
#include "core/tree/tree_index.h"
#include "core/util/headroom.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using Rows = std::span<const uint32_t>;

constexpr size_t kRangeSampleRows = 1001;
// A score on training rows says little, so it is not worth a pass over a large table.
constexpr size_t kScoredTrainingRows = 50'000;

// Some rows' targets and own weights.
struct Truth {
  static absl::StatusOr<Truth> Read(const TableSource& table, Rows rows) {
    Truth truth{.classes = ClassCount(table.schema())};
    HB_ASSIGN_OR_RETURN(truth.targets, ReadNumbers(table, table.target_column(), rows));
    if (table.info().weighted()) {
      HB_ASSIGN_OR_RETURN(truth.weights, ReadNumbers(table, table.weight_column(), rows));
      // Only their ratios matter, and near 1 their sums and products stay in range.
      const int exponent = std::ilogb(std::ranges::max(truth.weights));
      for (double& weight : truth.weights) weight = std::ldexp(weight, -exponent);
    }
    return truth;
  }

  // Beside `predictions` for the rows from `first` on.
  Outcomes With(std::span<const double> predictions, size_t first = 0) const {
    const size_t count = predictions.size() / std::max(classes, 1);
    return {classes, predictions, std::span(targets).subspan(first, count),
            weights.empty() ? std::span(weights) : std::span(weights).subspan(first, count)};
  }

  int classes = 0;
  std::vector<double> targets;
  std::vector<double> weights;
};

std::vector<double> BaselinePrediction(const Truth& truth) {
  const Outcomes rows{.weights = truth.weights};
  double total = 0;
  for (size_t row = 0; row < truth.targets.size(); ++row) total += rows.weight(row);
  if (truth.classes > 0) {
    std::vector<double> shares(truth.classes);
    for (size_t row = 0; row < truth.targets.size(); ++row) {
      shares[static_cast<size_t>(truth.targets[row])] += rows.weight(row);
    }
    for (double& share : shares) share /= total;
    return shares;
  }
  // Halved offsets from the first target are exact for a constant one and cannot overflow.
  const double origin = truth.targets.front();
  double half_offset = 0;
  for (size_t row = 0; row < truth.targets.size(); ++row) {
    half_offset += (truth.targets[row] / 2 - origin / 2) * (rows.weight(row) / total);
  }
  return {origin + half_offset + half_offset};
}

v1::ValueRange RangeOf(const v1::ColumnSpec& spec, std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  v1::ValueRange range;
  if (values.empty()) return range;
  hwy::VQSort(values.data(), values.size(), hwy::SortAscending());
  // Adding 0 makes -0 into 0, whose order a sort leaves open.
  const auto ranked = [&](size_t rank) { return values[rank] + 0.0; };
  range.set_typical(ranked((values.size() - 1) / 2));
  range.set_low(ranked(values.size() / 100));
  range.set_high(ranked(values.size() - 1 - values.size() / 100));
  if (spec.type() == v1::COLUMN_TYPE_CATEGORY) {
    std::vector<int> counts(spec.levels_size());
    for (const double code : values) ++counts[static_cast<size_t>(code)];
    range.set_typical(std::ranges::max_element(counts) - counts.begin());
  }
  return range;
}

void Normalize(std::vector<double>& shares) {
  double total = 0;
  for (const double share : shares) total += share;
  for (double& share : shares) share = total > 0 && std::isfinite(total) ? share / total : 0;
}

class Finisher {
 public:
  Finisher(const TableSource& table, const RowSplit& split, v1::Model& model)
      : table_(table),
        split_(split),
        classes_(ClassCount(table.schema())),
        with_auc_(classes_ == 2 || model.options().metric() == v1::METRIC_AUC),
        model_(model),
        summary_(*model.mutable_summary()) {}

  absl::Status Run(OutOfBagVotes out_of_bag) {
    summary_.set_training_rows(split_.train.size());
    summary_.set_coverage(1);
    HB_RETURN_IF_ERROR(AddBaseline());
    if (!out_of_bag.rows.empty()) HB_RETURN_IF_ERROR(UseOutOfBag(std::move(out_of_bag)));
    if (!summary_.has_scores()) {
      const bool held_out = !split_.validation.empty();
      summary_.set_score_kind(held_out ? v1::SCORE_KIND_VALIDATION : v1::SCORE_KIND_TRAINING);
      const std::vector<uint32_t> rows =
          held_out ? split_.validation : SampleRows(split_.train, kScoredTrainingRows);
      if (!held_out) summary_.set_coverage(1.0 * rows.size() / split_.train.size());
      HB_RETURN_IF_ERROR(ScoreRows(rows, *summary_.mutable_scores(), *summary_.mutable_baseline()));
    }
    if (!split_.test.empty()) {
      HB_RETURN_IF_ERROR(ScoreRows(split_.test, *summary_.mutable_test_scores(),
                                   *summary_.mutable_test_baseline()));
    }
    HB_RETURN_IF_ERROR(AddImportances());
    HB_RETURN_IF_ERROR(AddRanges());
    const int64_t own_rows = table_.rows() - table_.info().validation_rows();
    HB_ASSIGN_OR_RETURN(*summary_.mutable_training_table(), FingerprintRows(table_, 0, own_rows));
    if (own_rows == table_.rows()) return absl::OkStatus();
    HB_ASSIGN_OR_RETURN(*summary_.mutable_validation_table(),
                        FingerprintRows(table_, own_rows, table_.rows()));
    return absl::OkStatus();
  }

 private:
  const Predictor& predictor() { return predictor_ ? *predictor_ : predictor_.emplace(model_); }

  absl::Status AddBaseline() {
    HB_ASSIGN_OR_RETURN(const Truth truth, Truth::Read(table_, split_.train));
    const std::vector<double> prediction = BaselinePrediction(truth);
    summary_.mutable_baseline_prediction()->Assign(prediction.begin(), prediction.end());
    return absl::OkStatus();
  }

  v1::Scores ScoreBaseline(const Truth& truth) const {
    Scorer scorer(classes_, with_auc_);
    scorer.AddConstant({classes_, summary_.baseline_prediction(), truth.targets, truth.weights});
    return scorer.Result();
  }

  // Held-out rows, where the user asked for them, still give the score.
  absl::Status UseOutOfBag(OutOfBagVotes out_of_bag) {
    HB_ASSIGN_OR_RETURN(const Truth truth, Truth::Read(table_, out_of_bag.rows));
    if (const auto calibration = FitCalibration(truth.With(out_of_bag.votes))) {
      *model_.mutable_calibration() = *calibration;
      Calibrate(*calibration, classes_, out_of_bag.votes);
    }
    if (!split_.validation.empty()) return absl::OkStatus();
    Scorer scorer(classes_, with_auc_);
    scorer.Add(truth.With(out_of_bag.votes));
    summary_.set_score_kind(v1::SCORE_KIND_OUT_OF_BAG);
    summary_.set_coverage(1.0 * out_of_bag.rows.size() / split_.train.size());
    *summary_.mutable_scores() = scorer.Result();
    *summary_.mutable_baseline() = ScoreBaseline(truth);
    return absl::OkStatus();
  }

  absl::Status ScoreRows(Rows rows, v1::Scores& scores, v1::Scores& baseline) {
    HB_ASSIGN_OR_RETURN(const Truth truth, Truth::Read(table_, rows));
    Scorer scorer(classes_, with_auc_);
    HB_RETURN_IF_ERROR(
        ForEachRowBlock(table_, rows, [&](size_t first, std::span<const Column> features) {
          scorer.Add(truth.With(predictor().Predict(features), first));
        }));
    scores = scorer.Result();
    baseline = ScoreBaseline(truth);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<double>> NetworkImportances() {
    // Explaining a row costs about as much as training on a hundred.
    const size_t count = std::clamp<size_t>(split_.train.size() / 200, 64, 256);
    const NetworkExplainer explainer(model_.schema(), model_.network());
    const Predictor& network = predictor();
    Headroom headroom;
    headroom.Cover(model_.network().target_scale());
    std::vector<double> importances(table_.feature_count());
    const auto add = [&](size_t, std::span<const Column> features) {
      const std::vector<double> predictions = network.Predict(features);
      const Outcomes outcomes{.classes = classes_, .predictions = predictions};
      std::vector<Attribution> parts(features.front().size());
      ParallelFor(parts.size(), [&](size_t row) {
        const int label = classes_ > 0 ? PredictedClass(outcomes.probabilities(row)) : 0;
        parts[row] = explainer.Attribute(features, row, label);
      });
      for (const Attribution& part : parts) {
        for (size_t i = 0; i < importances.size(); ++i) {
          importances[i] += headroom.Shrink(std::abs(part.contributions[i]));
        }
      }
    };
    HB_RETURN_IF_ERROR(ForEachRowBlock(table_, SampleRows(split_.train, count), add));
    Normalize(importances);
    return importances;
  }

  absl::Status AddImportances() {
    std::vector<double> importances(table_.feature_count());
    if (!model_.trees().empty()) {
      summary_.set_importance_kind(v1::IMPORTANCE_KIND_IMPURITY);
      importances = ImpurityImportances(model_.schema(),
                                        std::span(model_.trees().data(), model_.trees().size()),
                                        model_.options().tree().criterion());
    }
    if (model_.has_network()) {
      summary_.set_importance_kind(model_.trees().empty() ? v1::IMPORTANCE_KIND_ATTRIBUTION
                                                          : v1::IMPORTANCE_KIND_BLEND);
      HB_ASSIGN_OR_RETURN(const std::vector<double> of_network, NetworkImportances());
      const double by_rule = model_.gate().rule_share();
      for (size_t i = 0; i < importances.size(); ++i) {
        importances[i] = by_rule * importances[i] + (1 - by_rule) * of_network[i];
      }
      Normalize(importances);
    }
    summary_.mutable_importances()->Assign(importances.begin(), importances.end());
    return absl::OkStatus();
  }

  absl::Status AddRanges() {
    const std::vector<uint32_t> sample = SampleRows(split_.train, kRangeSampleRows);
    std::vector<v1::ValueRange> ranges(table_.feature_count());
    HB_RETURN_IF_ERROR(ParallelForStatus(ranges.size(), [&](size_t column) {
      HB_ASSIGN_OR_RETURN(std::vector<double> values, ReadNumbers(table_, column, sample));
      ranges[column] = RangeOf(model_.schema().features(column), std::move(values));
      return absl::OkStatus();
    }));
    summary_.mutable_ranges()->Assign(ranges.begin(), ranges.end());
    return absl::OkStatus();
  }

  const TableSource& table_;
  const RowSplit& split_;
  const int classes_;
  const bool with_auc_;
  v1::Model& model_;
  v1::TrainingSummary& summary_;
  // Made only if needed: a forest that is scored out of bag needs none.
  std::optional<Predictor> predictor_;
};

}  // namespace

absl::Status Summarize(const TableSource& table, OutOfBagVotes out_of_bag, v1::Model& model) {
  HB_ASSIGN_OR_RETURN(const RowSplit split, SplitRows(table, SelectRows(model.options())));
  return Finisher(table, split, model).Run(std::move(out_of_bag));
}

}  // namespace hornbeam
