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

}  // namespace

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
  const auto loss = [&](std::span<const Column> columns) {
    const double score =
        Score(metric, {predictor.classes(), predictor.Predict(columns), targets_, weights_});
    return HigherIsBetter(metric) ? -score : score;
  };
  const double intact = loss(features);
  const size_t shuffles = std::clamp<size_t>(RowsPerColumn(features.size()) / rows(), 2, 10);

  std::vector<ColumnImportance> importances(features.size());
  absl::Mutex mutex;
  size_t done = 0;
  ParallelFor(features.size(), [&](size_t column) {
    std::vector<Column> shuffled = features;
    std::vector<uint32_t> order(rows());
    std::iota(order.begin(), order.end(), 0);
    std::vector<double> harms;
    for (size_t shuffle = 0; shuffle < shuffles; ++shuffle) {
      Random(DeriveKey(seed_, column, shuffle)).Shuffle(std::span(order));
      shuffled[column] = features[column].Gather(order);
      harms.push_back(loss(shuffled) - intact);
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
