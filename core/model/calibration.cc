#include "core/model/calibration.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>
#include <vector>

#include "core/model/row_sample.h"
#include "core/util/parallel.h"
#include "core/util/portable_math.h"

namespace hornbeam {
namespace {

constexpr size_t kFewestRows = 50;
constexpr double kLeastSmoothing = 0x1p-16, kMostSmoothing = 1;
constexpr double kLeastPower = 0.1, kMostPower = 16;

// The fit reaches the model's bytes, so it cannot use libm's functions.
double Log(double x) { return std::numbers::ln2 * Log2(x); }

// Requires |x| < 700.
double Exp(double x) {
  const int exponent = static_cast<int>(x * std::numbers::log2e + (x < 0 ? -0.5 : 0.5));
  const double rest = x - exponent * std::numbers::ln2;
  double series = 1;
#pragma GCC unroll 12
  for (int n = 12; n > 0; --n) series = 1 + series * (rest * (1.0 / n));
  return series * std::bit_cast<double>(int64_t{exponent + 1023} << 52);
}

// The fit rounds votes to this many steps, so that trying a calibration takes one power a step.
constexpr int kSteps = 1024;
using PerStep = std::array<double, kSteps + 1>;

// With z = log(vote + smoothing), the log loss is
//   sum over rows of log(sum over classes of exp(power * z)) - power * sum over rows of z[actual].
struct Sample {
  // For the first sum: each distinct list of a row's nonzero steps, and its rows' weight.
  std::map<std::vector<uint16_t>, double> patterns;
  // For the second: the weight of the rows whose actual class had each step.
  PerStep actual = {};
  int classes = 0;
};

Sample TakeSample(const Outcomes& votes) {
  // Two classes have few patterns, so more rows cost little, and a rare outcome needs them.
  const size_t rows = votes.targets.size();
  const size_t count = std::min<size_t>(rows, votes.classes == 2 ? 200'000 : 10'000);
  // As if one more row had shown every class, so that flawless votes do not become certainties.
  const double doubt = 1.0 / (count + 1);
  Sample sample{.classes = votes.classes};
  std::vector<uint16_t> pattern;
  for (size_t i = 0; i < count; ++i) {
    const size_t row = SamplePosition(i, count, rows);
    const double weight = votes.weight(row);
    pattern.clear();
    for (int label = 0; label < votes.classes; ++label) {
      const auto step = std::lround(votes.probabilities(row)[label] * kSteps);
      if (step > 0) pattern.push_back(step);
      sample.actual[step] +=
          weight * (doubt / votes.classes + (label == votes.targets[row] ? 1 - doubt : 0));
    }
    std::ranges::sort(pattern);
    sample.patterns[pattern] += weight;
  }
  return sample;
}

// The log loss, and its first and second derivatives by the power.
struct Loss {
  double value = 0;
  double slope = 0;
  double curvature = 0;
};

Loss LossAt(const Sample& sample, const PerStep& z, double power) {
  Loss loss;
  PerStep raised;
  for (int step = 0; step <= kSteps; ++step) {
    raised[step] = Exp(power * z[step]);
    loss.slope -= sample.actual[step] * z[step];
  }
  loss.value = power * loss.slope;
  for (const auto& [pattern, weight] : sample.patterns) {
    double total = (sample.classes - pattern.size()) * raised[0];
    double first = total * z[0], second = first * z[0];
    for (const uint16_t step : pattern) {
      total += raised[step];
      first += raised[step] * z[step];
      second += raised[step] * z[step] * z[step];
    }
    const double mean = first / total;
    loss.value += weight * Log(total);
    loss.slope += weight * mean;
    loss.curvature += weight * (second / total - mean * mean);
  }
  return loss;
}

// Moves `power` to the best for `smoothing` by Newton's method, as the loss is convex in it, and
// returns the loss there.
double FitPower(const Sample& sample, double smoothing, double& power) {
  PerStep z;
  for (int step = 0; step <= kSteps; ++step) z[step] = Log(1.0 * step / kSteps + smoothing);
  for (int round = 0;; ++round) {
    const Loss loss = LossAt(sample, z, power);
    if (!(loss.curvature > 0)) return loss.value;
    const double damped = std::clamp(power - loss.slope / loss.curvature, power / 1.5, power * 1.5);
    const double next = std::clamp(damped, kLeastPower, kMostPower);
    if (std::abs(next - power) < 0.002 * power || round == 20) return loss.value;
    power = next;
  }
}

}  // namespace

std::optional<v1::Calibration> FitCalibration(const Outcomes& votes) {
  if (votes.classes < 2 || votes.targets.size() < kFewestRows) return std::nullopt;
  const Sample sample = TakeSample(votes);
  std::optional<v1::Calibration> best;
  double least_loss = INFINITY, power = 1;
  for (int halvings = 12; halvings >= 0; --halvings) {
    const double smoothing = std::ldexp(kMostSmoothing, -halvings);
    const double loss = FitPower(sample, smoothing, power);
    if (!(loss < least_loss)) continue;
    least_loss = loss;
    best.emplace().set_smoothing(smoothing);
    best->set_power(power);
  }
  return best;
}

bool IsValid(const v1::Calibration& calibration) {
  return calibration.smoothing() >= kLeastSmoothing && calibration.smoothing() <= kMostSmoothing &&
         calibration.power() >= kLeastPower && calibration.power() <= kMostPower;
}

void Calibrate(const v1::Calibration& calibration, int classes, std::span<double> votes) {
  const auto raise = [&](double vote) {
    return Exp(calibration.power() * Log(vote + calibration.smoothing()));
  };
  const double no_vote = raise(0);
  constexpr size_t kBlockRows = 4096;
  const size_t rows = votes.size() / classes;
  ParallelFor((rows + kBlockRows - 1) / kBlockRows, [&](size_t block) {
    for (size_t row = block * kBlockRows; row < std::min(rows, (block + 1) * kBlockRows); ++row) {
      const std::span<double> shares = votes.subspan(row * classes, classes);
      const int winner = PredictedClass(shares);
      double total = 0;
      for (double& share : shares) total += share = share == 0 ? no_vote : raise(share);
      for (double& share : shares) share /= total;
      // Rounding can level two votes that were all but tied.
      const int leader = PredictedClass(shares);
      if (leader != winner) shares[winner] = std::nextafter(shares[leader], 1.0);
    }
  });
}

}  // namespace hornbeam
