#include "core/net/survey.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "core/net/recipe.h"
#include "core/net/row_chunks.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// A number's training values are scaled to lie within half of this, which leaves as much room again
// for extrapolation.
constexpr float kInputLimit = 32;
// Numbers are surveyed on a sample of about this many cells in all, and at least these rows.
constexpr size_t kSurveyCells = 1 << 21;
constexpr size_t kFewestSurveyRows = 4096;
// A column with more levels than this gives an indicator only to those with enough rows.
constexpr size_t kFewLevels = 32;
constexpr uint32_t kRowsPerIndicator = 5;
constexpr size_t kMostIndicators = 50'000;
// Bounds the validation predictions that each epoch gathers in one place.
constexpr int64_t kMostValidationValues = 1 << 20;
constexpr int64_t kFewestValidationRows = 2000;
constexpr int64_t kMostValidationRows = 100'000;

struct Moments {
  double mean = 0;
  double deviation = 0;
  // The greatest distance from the mean.
  double reach = 0;
};

// `values` are finite.
Moments MomentsOf(std::span<const double> values) {
  if (values.empty()) return {};
  const auto [low, high] = std::ranges::minmax(values);
  if (low == high) return {.mean = low};
  // In this unit, a power of two, no square overflows or vanishes.
  const int exponent = std::clamp(std::ilogb(std::max(-low, high)), -1000, 1000);
  const double unit = std::ldexp(1.0, exponent), inverse = 1 / unit;
  double sum = 0, squares = 0;
  for (const double value : values) sum += value * inverse - low * inverse;
  const double mean = low * inverse + sum / values.size();
  for (const double value : values) squares += (value * inverse - mean) * (value * inverse - mean);
  return {mean * unit, std::sqrt(squares / values.size()) * unit,
          std::min(std::max(high - mean * unit, mean * unit - low), DBL_MAX)};
}

// A few wild values, such as 999999 for "unknown", would squeeze all the others into a point. They
// are left out if that shrinks the deviation tenfold.
Moments MomentsWithoutOutliers(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  Moments moments = MomentsOf(values);
  while (moments.reach > 4 * moments.deviation) {
    std::erase_if(values, [&](double value) {
      return std::abs(value - moments.mean) > 4 * moments.deviation;
    });
    const Moments rest = MomentsOf(values);
    if (rest.deviation == 0 || rest.deviation > moments.deviation / 10) break;
    moments = rest;
  }
  return moments;
}

// `values` has NaN where one is missing.
v1::NumberEncoding FitNumbers(const std::vector<double>& values) {
  v1::NumberEncoding number;
  number.set_limit(kInputLimit);
  const Moments moments = MomentsWithoutOutliers(values);
  const auto is_bit = [](double value) { return value == 0 || value == 1 || std::isnan(value); };
  if (moments.deviation > 0 && std::ranges::all_of(values, is_bit)) {
    number.set_scale(1);
  } else {
    const double scale = 1 / std::max(moments.deviation, moments.reach / (kInputLimit / 2));
    number.set_center(moments.mean);
    number.set_scale(std::isfinite(scale) ? scale : 0);
  }
  double sum = 0;
  size_t present = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += EncodeNumber(value, number.center(), number.scale(), kInputLimit);
    ++present;
  }
  // A centred input's mean is zero but for rounding.
  if (std::abs(sum) > 1e-6 * present) number.set_mean(sum / present);
  number.set_missing_share(static_cast<double>(values.size() - present) / values.size());
  return number;
}

// `counts` has the training rows of each level, then those with no value.
v1::CategoryEncoding FitLevels(const std::vector<uint32_t>& counts) {
  uint32_t needed = 1;
  if (counts.size() > kFewLevels + 1) needed = kRowsPerIndicator;
  if (counts.size() > kMostIndicators) {
    std::vector<uint32_t> sorted = counts;
    std::ranges::nth_element(sorted, sorted.begin() + kMostIndicators, std::greater());
    needed = std::max(needed, sorted[kMostIndicators] + 1);
  }
  std::vector<uint32_t> indicator_rows;
  uint32_t rare_rows = 0;
  for (const uint32_t count : counts) {
    if (count >= needed) indicator_rows.push_back(count);
    if (count < needed) rare_rows += count;
  }
  v1::CategoryEncoding category;
  category.set_unseen_indicator(rare_rows > 0 ? indicator_rows.size()
                                              : std::ranges::max_element(indicator_rows) -
                                                    indicator_rows.begin());
  if (rare_rows > 0) {
    indicator_rows.push_back(rare_rows);
  } else {
    category.set_commonest_level(std::ranges::max_element(counts) - counts.begin());
  }
  uint32_t next = 0;
  const auto indicator = [&](uint32_t count) {
    return count >= needed ? next++ : category.unseen_indicator();
  };
  for (size_t level = 0; level + 1 < counts.size(); ++level) {
    category.add_level_indicator(indicator(counts[level]));
  }
  category.set_missing_indicator(indicator(counts.back()));
  const double rows = std::accumulate(counts.begin(), counts.end(), 0.0);
  for (const uint32_t count : indicator_rows) category.add_share(count / rows);
  return category;
}

// Calls `use` with the value in each of `rows`, which ascend; NaN where it is missing.
template <typename Use>
absl::Status ForEachValue(const TableSource& table, int column, std::span<const uint32_t> rows,
                          Use use) {
  for (const RowChunk& chunk : ChunkRows(rows, table.rows())) {
    HB_ASSIGN_OR_RETURN(const Column cells, table.Read(column, chunk.begin, chunk.end));
    const std::span<const uint8_t> mask = cells.missing_mask();
    cells.Visit([&](auto values) {
      for (const uint32_t row : rows.subspan(chunk.first, chunk.count)) {
        const size_t at = row - chunk.begin;
        use(!mask.empty() && mask[at] != 0 ? std::nan("") : static_cast<double>(values[at]));
      }
    });
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> ReadValues(const TableSource& table, int column,
                                               std::span<const uint32_t> rows) {
  std::vector<double> values;
  values.reserve(rows.size());
  HB_RETURN_IF_ERROR(ForEachValue(table, column, rows, [&](double x) { values.push_back(x); }));
  return values;
}

// One row from each of `size` equal stretches of `rows`.
std::vector<uint32_t> Sample(std::span<const uint32_t> rows, size_t size, uint64_t key) {
  Random random(key);
  std::vector<uint32_t> sample(std::min(size, rows.size()));
  for (size_t i = 0; i < sample.size(); ++i) {
    const Range stretch = Range{0, std::ssize(rows)}.Part(i, sample.size());
    sample[i] = rows[stretch.begin + random.Below(stretch.size())];
  }
  return sample;
}

absl::Status SurveyFeature(const TableSource& table, int column, std::span<const uint32_t> rows,
                           std::span<const uint32_t> sample, v1::FeatureEncoding& encoding) {
  const v1::ColumnSpec& spec = table.schema().features(column);
  if (spec.type() == v1::COLUMN_TYPE_CATEGORY) {
    const int levels = spec.levels_size();
    std::vector<uint32_t> counts(levels + 1);
    HB_RETURN_IF_ERROR(ForEachValue(table, column, rows, [&](double code) {
      ++counts[code >= 0 && code < levels ? static_cast<int>(code) : levels];
    }));
    *encoding.mutable_category() = FitLevels(counts);
    return absl::OkStatus();
  }
  HB_ASSIGN_OR_RETURN(std::vector<double> values, ReadValues(table, column, sample));
  *encoding.mutable_number() = FitNumbers(values);
  if (encoding.number().scale() == 0 && sample.size() < rows.size()) {
    // The sample may have missed the few rows that differ.
    HB_ASSIGN_OR_RETURN(values, ReadValues(table, column, rows));
    *encoding.mutable_number() = FitNumbers(values);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> HoldsOnlyBytes(const TableSource& table, int column) {
  if (table.schema().features(column).type() == v1::COLUMN_TYPE_CATEGORY) return false;
  for (int64_t begin = 0; begin < table.rows(); begin += kBlockRows) {
    HB_ASSIGN_OR_RETURN(const Column cells,
                        table.Read(column, begin, std::min(begin + kBlockRows, table.rows())));
    const bool bytes = cells.Visit([]<typename T>(std::span<const T> values) {
      return std::is_same_v<T, uint8_t> || std::ranges::all_of(values, [](double value) {
               return value >= 0 && value <= 255 && value == static_cast<int>(value);
             });
    });
    if (!bytes || std::ranges::any_of(cells.missing_mask(), std::identity())) return false;
  }
  return true;
}

// Pixels and counts then take a quarter of the room that floats would.
absl::StatusOr<int> CountByteFeatures(const TableSource& table) {
  int count = 0;
  for (; count < table.feature_count(); ++count) {
    HB_ASSIGN_OR_RETURN(const bool bytes, HoldsOnlyBytes(table, count));
    if (!bytes) break;
  }
  return count / 16 * 16;
}

absl::Status SurveyQuantity(const TableSource& table, const RowSplit& split,
                            v1::NetworkRecipe& recipe) {
  HB_ASSIGN_OR_RETURN(const std::vector<double> values,
                      ReadValues(table, table.target_column(), split.train));
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    return BadInput("the target has an infinite value, which a network cannot learn");
  }
  const Moments moments = MomentsOf(values);
  recipe.mutable_frame()->set_target_center(moments.mean);
  recipe.mutable_frame()->set_target_scale(moments.deviation);
  recipe.add_output_bias(0);
  return absl::OkStatus();
}

// An MLP starts from the classes' shares, so that its first steps need not learn them.
absl::Status SurveyClasses(const TableSource& table, const RowSplit& split,
                           v1::NetworkRecipe& recipe) {
  const int classes = ClassCount(table.schema());
  std::vector<double> totals(std::max(classes, 2), 1);
  auto row = split.train.begin();
  HB_RETURN_IF_ERROR(ForEachValue(table, table.target_column(), split.train, [&](double label) {
    totals[static_cast<int>(label)] += split.weight(*row++) / recipe.mean_weight();
  }));
  for (size_t k = classes > 2 ? 0 : 1; k < totals.size(); ++k) {
    // The whole part of the base-2 logarithm is near enough, and the same in every C library.
    const int doublings = std::ilogb(std::numbers::sqrt2 * totals[k] / totals[0]);
    recipe.add_output_bias(recipe.frame().perceptron() ? 0 : doublings * std::numbers::ln2);
  }
  return absl::OkStatus();
}

double MeanWeight(const RowSplit& split) {
  if (split.weights.empty()) return 1;
  double mean = 0;
  for (const uint32_t row : split.train) mean += split.weights[row] / split.train.size();
  return std::max(mean, DBL_TRUE_MIN);
}

}  // namespace

absl::StatusOr<v1::NetworkRecipe> SurveyTable(const TableSource& table,
                                              const v1::TrainOptions& options,
                                              const RowSplit& split) {
  const int classes = ClassCount(table.schema());
  v1::NetworkRecipe recipe;
  *recipe.mutable_options() = options;
  recipe.set_training_rows(split.train.size());
  recipe.set_validation_rows(std::min<int64_t>(
      split.validation.size(), std::clamp(kMostValidationValues / std::max(classes, 1),
                                          kFewestValidationRows, kMostValidationRows)));
  recipe.set_mean_weight(MeanWeight(split));
  HB_ASSIGN_OR_RETURN(const int byte_features, CountByteFeatures(table));
  recipe.set_byte_features(byte_features);

  v1::Network& frame = *recipe.mutable_frame();
  frame.set_perceptron(options.model() == v1::MODEL_KIND_PERCEPTRON);
  frame.set_activation(options.network().activation());
  HB_RETURN_IF_ERROR(classes > 0 ? SurveyClasses(table, split, recipe)
                                 : SurveyQuantity(table, split, recipe));

  const std::vector<uint32_t> sample =
      Sample(split.train, std::max(kSurveyCells / (table.feature_count() + 1), kFewestSurveyRows),
             DrawKey(options, Draw::kSurvey));
  std::vector<v1::FeatureEncoding> features(table.feature_count());
  HB_RETURN_IF_ERROR(ParallelForStatus(features.size(), [&](size_t column) {
    return SurveyFeature(table, column, split.train, sample, features[column]);
  }));
  frame.mutable_features()->Add(features.begin(), features.end());
  return recipe;
}

}  // namespace hornbeam
