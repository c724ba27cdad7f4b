#include "core/tree/bag.h"

#include <algorithm>
#include <cmath>

#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int kSampleWeightBits = 31;
constexpr int kTotalWeightBits = 44;
constexpr int kTotalTargetBits = 50;
// Keeps 2^-exponent finite.
constexpr int kLeastExponent = -960;
constexpr size_t kMaxOutOfBagVotes = size_t{1} << 26;

int ExponentOf(double positive) { return std::max(std::ilogb(positive), kLeastExponent); }

// The centre is one of the targets, near their mean, so that whole numbers stay exact.
void CentreTargets(Targets& targets) {
  const std::vector<uint32_t>& train = targets.rows.train;
  double mean = 0;
  for (const uint32_t row : train) mean += targets.values[row] / train.size();
  const auto distance = [&](uint32_t row, double from) {
    return std::abs(targets.values[row] / 2 - from / 2);
  };
  targets.centre =
      targets.values[std::ranges::min(train, {}, [&](uint32_t r) { return distance(r, mean); })];
  double farthest = 0;
  for (const uint32_t row : train) farthest = std::max(farthest, distance(row, targets.centre));
  targets.exponent = farthest > 0 ? ExponentOf(farthest) + 1 : 0;
}

std::vector<uint8_t> Draw(const Targets& targets, const v1::TreeRecipe& recipe) {
  const size_t count = targets.rows.train.size();
  std::vector<uint8_t> draws(count, recipe.in_forest() ? 0 : 1);
  if (!recipe.in_forest()) return draws;
  Random random(DeriveKey(recipe.rows().seed(), Purpose::kBootstrap, recipe.index()));
  for (size_t i = 0; i < count; ++i) ++draws[random.Below(count)];
  return draws;
}

// Turns each sample's weight from a count of draws into weight units. The unit is a power of two,
// and 1 where that is exact.
void ApplyRowWeights(Bag& bag) {
  const std::vector<double>& weights = bag.targets->rows.weights;
  bag.draws.resize(weights.size());
  double largest = 0;
  for (const Sample& sample : bag.samples) largest = std::max(largest, weights[sample.row]);
  const int exponent = ExponentOf(largest);
  const double shrink = std::ldexp(1.0, -exponent);
  double total = 0, heaviest = 0;
  bool whole = true;
  for (const Sample& sample : bag.samples) {
    bag.draws[sample.row] = sample.weight;
    total += sample.weight * (weights[sample.row] * shrink);
    heaviest = std::max(heaviest, sample.weight * (weights[sample.row] * shrink));
    whole = whole && weights[sample.row] == std::floor(weights[sample.row]);
  }
  int bits =
      std::min(kSampleWeightBits - std::ilogb(heaviest), kTotalWeightBits - std::ilogb(total)) - 1;
  if (whole) bits = std::min(bits, exponent);
  const double scale = std::ldexp(1.0, bits);
  bag.weight_unit = std::ldexp(1.0, exponent - bits);
  for (Sample& sample : bag.samples) {
    sample.weight *= std::max<int64_t>(1, std::llrint(weights[sample.row] * shrink * scale));
  }
}

void SetRegressionTargets(Bag& bag) {
  const Targets& targets = *bag.targets;
  const double shrink = std::ldexp(1.0, 1 - targets.exponent);
  const auto deviation = [&](const Sample& sample) {
    return (targets.values[sample.row] / 2 - targets.centre / 2) * shrink;
  };
  // No less than 1, so that the scale stays finite whatever the bag missed.
  double total = 1;
  for (const Sample& sample : bag.samples) total += sample.weight * std::abs(deviation(sample));
  const int bits = kTotalTargetBits - 1 - std::ilogb(total);
  const double scale = std::ldexp(1.0, bits);
  bag.target_unit = std::ldexp(1.0, targets.exponent - bits);
  for (Sample& sample : bag.samples) {
    sample.target = std::llrint(sample.weight * deviation(sample) * scale);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Targets>> Targets::Read(const TableSource& table, RowSplit rows) {
  auto targets = std::make_unique<Targets>();
  targets->rows = std::move(rows);
  targets->table_rows = table.rows();
  targets->classes = ClassCount(table.schema());
  HB_ASSIGN_OR_RETURN(const Column column, table.ReadAll(table.target_column()));
  column.Visit([&](auto values) {
    if (targets->classes > 0) {
      targets->labels.assign(values.begin(), values.end());
    } else {
      targets->values.assign(values.begin(), values.end());
    }
  });
  if (targets->classes == 0) CentreTargets(*targets);
  return targets;
}

size_t Targets::bytes() const {
  return table_rows * sizeof(uint32_t) + std::span(rows.weights).size_bytes() +
         std::span(labels).size_bytes() + std::span(values).size_bytes();
}

Bag::Bag(const Targets& shared, const v1::TreeRecipe& recipe) : targets(&shared) {
  const std::vector<uint32_t>& train = shared.rows.train;
  const std::vector<uint8_t> drawn = Draw(shared, recipe);
  const size_t never_drawn = std::ranges::count(drawn, 0);
  // One spare place in each lets the loop write every row to both without a branch.
  samples.resize(train.size() - never_drawn + 1);
  left_out.resize(never_drawn + 1);
  for (size_t i = 0, kept = 0; i < train.size(); ++i) {
    samples[kept] = {train[i], drawn[i], 0};
    left_out[i - kept] = train[i];
    kept += drawn[i] != 0 ? 1 : 0;
  }
  samples.pop_back();
  left_out.pop_back();
  if (const size_t stride = OutOfBagStride(shared.table_rows, shared.classes); stride > 1) {
    std::erase_if(left_out, [&](uint32_t row) { return row % stride != 0; });
  }

  if (!shared.rows.weights.empty()) ApplyRowWeights(*this);
  for (const Sample& sample : samples) total_weight += sample.weight;
  if (shared.classes == 0) {
    SetRegressionTargets(*this);
  } else {
    for (Sample& sample : samples) sample.target = shared.labels[sample.row];
  }
}

size_t Bag::bytes() const {
  return std::span(samples).size_bytes() + std::span(left_out).size_bytes() + draws.size();
}

size_t OutOfBagStride(size_t rows, int classes) {
  return 1 + rows * std::max(classes, 1) / kMaxOutOfBagVotes;
}

}  // namespace hornbeam
