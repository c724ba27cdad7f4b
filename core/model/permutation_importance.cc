#include "core/model/permutation_importance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "core/model/scores.h"
#include "core/util/parallel.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

// How many rows to predict for each column, over all its shuffles: about a million in all, and
// fewer where rows are so wide that reading them is most of the cost.
size_t RowsPerColumn(size_t columns) {
  return std::min<size_t>(1'000'000 / columns, 2'000'000'000 / columns / columns);
}

// The `changed` rows of `features`, once `column` has been put in `order`.
std::vector<Column> Shuffled(std::vector<Column> features, size_t column,
                             std::span<const uint32_t> order, std::span<const uint32_t> changed) {
  features[column] = features[column].Gather(order);
  if (changed.size() == order.size()) return features;
  for (Column& feature : features) feature = feature.Gather(changed);
  return features;
}

}  // namespace

// A row that gets an equal value keeps its prediction. That spares most rows of a column with one
// common value; where it would spare few, picking the others out costs more than it saves.
std::vector<uint32_t> PermutationImportance::Cells::ChangedRows(
    std::span<const uint32_t> order) const {
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < order.size(); ++row) {
    if (values[row] != values[order[row]] || missing[row] != missing[order[row]]) {
      rows.push_back(row);
    }
  }
  if (3 * rows.size() > 2 * order.size()) {
    rows.resize(order.size());
    std::iota(rows.begin(), rows.end(), 0);
  }
  return rows;
}

void PermutationImportance::Cells::Set(size_t slot, const Column& column, size_t row) {
  if (slot == values.size()) {
    values.emplace_back();
    missing.emplace_back();
  }
  missing[slot] = column.missing(row);
  values[slot] = type == v1::COLUMN_TYPE_NUMBER ? std::bit_cast<int64_t>(column.number(row))
                                                : column.integer(row);
}

Column PermutationImportance::Cells::ToColumn() const {
  if (type != v1::COLUMN_TYPE_NUMBER) return Column::Of(values, missing);
  std::vector<double> numbers(values.size());
  for (size_t i = 0; i < values.size(); ++i) numbers[i] = std::bit_cast<double>(values[i]);
  return Column::Of(std::move(numbers));
}

PermutationImportance::PermutationImportance(const v1::Schema& schema, uint64_t seed)
    : seed_(DeriveKey(seed, Purpose::kImportance)),
      capacity_(std::clamp<size_t>(RowsPerColumn(schema.features_size()) / 2, 100, 20'000)) {
  for (const v1::ColumnSpec& spec : schema.features()) features_.push_back({.type = spec.type()});
}

// Reservoir sampling: every row so far is as likely as any other to be in the sample.
void PermutationImportance::Add(std::span<const Column> features, std::span<const double> targets,
                                std::span<const double> weights) {
  std::vector<std::pair<size_t, size_t>> slots_and_rows;
  for (size_t row = 0; row < targets.size(); ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight == 0) continue;
    const size_t slot =
        seen_ < capacity_ ? seen_ : Random(DeriveKey(seed_, seen_)).Below(seen_ + 1);
    ++seen_;
    if (slot >= capacity_) continue;
    if (slot == targets_.size()) {
      targets_.emplace_back();
      weights_.emplace_back();
    }
    targets_[slot] = targets[row];
    weights_[slot] = weight;
    slots_and_rows.emplace_back(slot, row);
  }
  ParallelFor(features_.size(), [&](size_t column) {
    for (const auto& [slot, row] : slots_and_rows)
      features_[column].Set(slot, features[column], row);
  });
}

std::vector<ColumnImportance> PermutationImportance::Measure(
    const Predictor& predictor, v1::Metric metric, absl::FunctionRef<void(size_t)> progress) const {
  std::vector<Column> features;
  features.reserve(features_.size());
  for (const Cells& cells : features_) features.push_back(cells.ToColumn());
  const auto predict = [&](std::span<const Column> columns) {
    return metric == v1::METRIC_ACCURACY ? predictor.PredictLeaders(columns)
                                         : predictor.Predict(columns);
  };
  const auto loss = [&](std::span<const double> predictions) {
    const double score = Score(metric, {predictor.classes(), predictions, targets_, weights_});
    return HigherIsBetter(metric) ? -score : score;
  };
  const std::vector<double> intact = predict(features);
  const double intact_loss = loss(intact);
  const size_t shuffles = std::clamp<size_t>(RowsPerColumn(features.size()) / rows(), 2, 10);

  std::vector<ColumnImportance> importances(features.size());
  absl::Mutex mutex;
  size_t done = 0;
  ParallelFor(features.size(), [&](size_t column) {
    std::vector<uint32_t> order(rows());
    std::iota(order.begin(), order.end(), 0);
    std::vector<double> harms;
    for (size_t shuffle = 0; shuffle < shuffles; ++shuffle) {
      Random(DeriveKey(seed_, column, shuffle)).Shuffle(std::span(order));
      const std::vector<uint32_t> changed = features_[column].ChangedRows(order);
      const std::vector<double> fresh = predict(Shuffled(features, column, order, changed));
      std::vector<double> predictions = intact;
      for (size_t i = 0, width = predictor.width(); i < changed.size(); ++i) {
        std::copy_n(&fresh[i * width], width, &predictions[changed[i] * width]);
      }
      harms.push_back(loss(predictions) - intact_loss);
    }
    const Spread spread = SpreadOf(harms);
    importances[column] = {static_cast<int>(column), spread.mean, spread.deviation};
    const absl::MutexLock lock(mutex);
    progress(++done);
  });
  std::ranges::stable_sort(importances, [](const auto& a, const auto& b) {
    return IsBetter(v1::METRIC_ACCURACY, a.importance, b.importance);
  });
  return importances;
}

}  // namespace hornbeam
