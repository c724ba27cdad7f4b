#include "core/tree/bag.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int kSampleWeightBits = 31;
constexpr int kTotalWeightBits = 44;
constexpr int kFinerLeafBits = 17;
// That of the smallest positive double.
constexpr int kLeastUnitExponent = -1074;
constexpr int kTotalTargetBits = 50;
// Keeps 2^-exponent finite.
constexpr int kLeastExponent = -960;
constexpr size_t kEnoughOutOfBagRows = 100'000;
constexpr size_t kMaxOutOfBagVotes = size_t{1} << 26;

int ExponentOf(double positive) { return std::max(std::ilogb(positive), kLeastExponent); }

void CentreTargets(Targets& targets) {
  const std::vector<uint32_t>& train = targets.rows.train;
  double mean = 0;
  for (const uint32_t row : train) mean += targets.values[row] / train.size();
  const auto distance = [&](uint32_t row, double from) {
    return std::abs(targets.values[row] / 2 - from / 2);
  };
  targets.centre =
      targets.values[std::ranges::min(train, {}, [&](uint32_t r) { return distance(r, mean); })];
}

std::vector<uint8_t> Draw(const Targets& targets, const v1::TreeRecipe& recipe) {
  const size_t count = targets.rows.train.size();
  std::vector<uint8_t> draws(count, recipe.in_forest() ? 0 : 1);
  if (!recipe.in_forest()) return draws;
  Random random(DeriveKey(recipe.rows().seed(), Purpose::kBootstrap, recipe.index()));
  uint8_t* const times = draws.data();
  for (size_t i = 0; i < count; ++i) ++times[random.Below(count)];
  return draws;
}

// Calls use(i) for each i below `count` that is chosen, with no branch on the choice.
template <typename Chosen, typename Use>
void ForEachChosen(size_t count, Chosen chosen, Use use) {
  std::array<uint32_t, 1024> block;
  for (size_t begin = 0; begin < count; begin += block.size()) {
    size_t found = 0;
#pragma GCC unroll 4
    for (size_t i = begin; i < std::min(count, begin + block.size()); ++i) {
      block[found] = i;
      found += chosen(i) ? 1 : 0;
    }
    for (const uint32_t i : std::span(block).first(found)) use(i);
  }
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
  bits = std::min(bits, exponent - kLeastUnitExponent - kFinerLeafBits);
  if (whole) bits = std::min(bits, exponent);
  const double scale = std::ldexp(1.0, bits);

  const bool exact = whole && bits == exponent;
  bag.leaf_weight_unit = exact ? 1 : std::ldexp(1.0, exponent - bits - kFinerLeafBits);
  for (Sample& sample : bag.samples) {
    sample.weight *= std::max<int64_t>(1, std::llrint(weights[sample.row] * shrink * scale));
  }
}

}  // namespace

int QuantizeTargets(std::span<Sample> samples, std::span<const double> values, double centre) {
  // Halved, so that they cannot overflow.
  const auto deviation = [&](const Sample& sample) { return values[sample.row] / 2 - centre / 2; };
  double farthest = 0;
  for (const Sample& sample : samples) farthest = std::max(farthest, std::abs(deviation(sample)));
  const int exponent = farthest > 0 ? ExponentOf(farthest) : 0;
  const double shrink = std::ldexp(1.0, -exponent);
  double total = 1;
  for (const Sample& sample : samples)
    total += sample.weight * std::abs(deviation(sample) * shrink);
  const int bits = kTotalTargetBits - 1 - std::ilogb(total);
  const double scale = std::ldexp(1.0, bits);
  for (Sample& sample : samples) {
    sample.target = std::llrint(sample.weight * (deviation(sample) * shrink) * scale);
  }
  return exponent + 1 - bits;
}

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
  const OutOfBagSample sample(targets->table_rows, targets->classes);
  for (size_t i = 0; i < targets->rows.train.size(); ++i) {
    const uint32_t row = targets->rows.train[i];
    if (sample.stride == 1 || sample.RowOf(row / sample.stride) == row)
      targets->voted_on.push_back(i);
  }
  return targets;
}

size_t Targets::bytes() const {
  return table_rows * sizeof(uint32_t) + std::span(voted_on).size_bytes() +
         std::span(rows.weights).size_bytes() + std::span(labels).size_bytes() +
         std::span(values).size_bytes();
}

Bag::Bag(const Targets& shared, const v1::TreeRecipe& recipe) : targets(&shared) {
  const std::vector<uint32_t>& train = shared.rows.train;
  const std::vector<uint8_t> drawn = Draw(shared, recipe);
  const size_t count = train.size() - std::ranges::count(drawn, 0);
  samples.reserve(count);
  const int32_t* const labels = shared.classes > 0 ? shared.labels.data() : nullptr;
  ForEachChosen(
      train.size(), [times = drawn.data()](size_t i) { return times[i] != 0; },
      [&](size_t i) {
        samples.push_back({train[i], drawn[i], labels != nullptr ? labels[train[i]] : 0});
      });
  left_out.reserve(std::min(train.size() - count, shared.voted_on.size()));
  ForEachChosen(
      count < train.size() ? shared.voted_on.size() : 0,
      [times = drawn.data(), voted_on = shared.voted_on.data()](size_t i) {
        return times[voted_on[i]] == 0;
      },
      [&](size_t i) { left_out.push_back(train[shared.voted_on[i]]); });

  if (!shared.rows.weights.empty()) ApplyRowWeights(*this);
  if (shared.classes == 0) target_exponent = QuantizeTargets(samples, shared.values, shared.centre);
}

OutOfBagSample::OutOfBagSample(size_t rows, int classes)
    : stride(std::max(rows / kEnoughOutOfBagRows, 1 + rows * classes / kMaxOutOfBagVotes)) {}

// Not the same place in every run, which could fall in step with a pattern in the table.
size_t OutOfBagSample::RowOf(size_t group) const {
  return group * stride + Random(group).Below(stride);
}

}  // namespace hornbeam
