#include "core/net/kernels.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <numeric>
#include <thread>

#include "core/net/matrix_product.h"
#include "core/net/rounds.h"
#include "core/util/parallel.h"
#include "hwy/targets.h"
#include "tests/core/net/fitting.h"
#include "tests/core/net/random_table.h"

namespace hornbeam {
namespace {

// Runs `body` with Highway held to each of `targets` that the CPU has.
void OnTargets(int64_t targets, absl::FunctionRef<void()> body) {
  for (int64_t rest = hwy::SupportedTargets() & targets; rest != 0; rest &= rest - 1) {
    SCOPED_TRACE(hwy::TargetName(rest & -rest));
    hwy::SetSupportedTargetsForTest(rest & -rest);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

constexpr int64_t kFusedTargets = HWY_AVX3 | HWY_AVX2 | HWY_NEON;

MatrixBuffer RandomMatrix(size_t rows, size_t columns, Random& random) {
  MatrixBuffer buffer(rows, columns);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < columns; ++i) buffer.Top(rows).row(row)[i] = random.Uniform() - 0.5;
  }
  return buffer;
}

double SlowEntry(const Product& product, ConstMatrix before, size_t i, size_t j) {
  double sum = product.accumulate ? before.row(i)[j] : product.bias ? product.bias[j] : 0;
  for (size_t k = 0; k < product.depth(); ++k) {
    const bool left = product.transposed == Transposed::kLeft;
    const bool right = product.transposed == Transposed::kRight;
    sum += double{left ? product.left.row(k)[i] : product.left.row(i)[k]} *
           (right ? product.right.row(j)[k] : product.right.row(k)[j]);
  }
  const bool shut = product.gate != nullptr && product.gate[i * before.stride + j] <= 0;
  return shut || (product.relu && sum < 0) ? 0 : sum;
}

void CheckProduct(size_t rows, size_t columns, size_t depth, int variant, Random& random) {
  const auto transposed = static_cast<Transposed>(variant % 3);
  const auto [left_rows, left_columns] =
      transposed == Transposed::kLeft ? std::pair(depth, rows) : std::pair(rows, depth);
  const auto [right_rows, right_columns] =
      transposed == Transposed::kRight ? std::pair(columns, depth) : std::pair(depth, columns);
  const MatrixBuffer left = RandomMatrix(left_rows, left_columns, random);
  const MatrixBuffer right = RandomMatrix(right_rows, right_columns, random);
  const MatrixBuffer bias = RandomMatrix(1, columns, random);
  const MatrixBuffer gate = RandomMatrix(rows, columns, random);
  const MatrixBuffer before = RandomMatrix(rows, columns, random);
  MatrixBuffer out = before;
  const Product product{.left = left.Top(left_rows),
                        .right = right.Top(right_rows),
                        .out = out.Top(rows),
                        .transposed = transposed,
                        .accumulate = variant / 3 % 3 == 1,
                        .bias = variant / 3 % 3 == 2 ? bias.Top(1).data : nullptr,
                        .relu = variant / 9 % 3 == 1,
                        .gate = variant / 9 % 3 == 2 ? gate.Top(rows).data : nullptr};
  Multiply(product);
  for (size_t i = 0; i < rows; i += rows > 50 ? 31 : 1) {
    for (size_t j = 0; j < columns; ++j) {
      ASSERT_NEAR(product.out.row(i)[j], SlowEntry(product, before.Top(rows), i, j), 1e-4)
          << rows << "x" << columns << "x" << depth << " variant " << variant;
    }
  }
}

TEST(MatrixProduct, AgreesWithASlowProductOnEveryTarget) {
  OnTargets(kFusedTargets | HWY_SSE2, [] {
    Random random(1);
    for (int variant = 0; variant < 27 * 8; ++variant) {
      CheckProduct(1 + random.Below(23), 1 + random.Below(140), random.Below(40), variant, random);
    }
  });
}

TEST(MatrixProduct, AgreesWithASlowProductOnLargeLayers) {
  Random random(2);
  for (const int variant : {0, 1, 2, 4, 12, 15, 20}) {
    variant % 3 == 1 ? CheckProduct(2100, 2048, 70, variant, random)
                     : CheckProduct(70, 2048, 2100, variant, random);
  }
}

TEST(Kernels, TrainToTheSameBitsAtEveryVectorWidth) {
  const Table table = RandomTable({.rows = 600, .bytes = 16});
  for (const char* activation : {"RELU", "SIGMOID", "TANH"}) {
    std::string first;
    OnTargets(kFusedTargets, [&] {
      const std::string options = absl::StrCat(
          "hidden: [70, 21] batch_size: 300 dropout: 0.2 activation: ACTIVATION_", activation);
      const std::string bytes = Fitting(table, options).Run(9).Network().SerializeAsString();
      if (first.empty()) first = bytes;
      EXPECT_TRUE(bytes == first) << activation;
    });
  }
}

TEST(Kernels, DropoutKeepsTheMeanAndDiffersByKey) {
  const auto dropped = [](uint64_t key) {
    Floats values(100 * 128, 1.0f);
    DropOut(DeriveKey(key, 0), 0.25, {values.data(), 100, 128, 128});
    return values;
  };
  const Floats a = dropped(1), b = dropped(2);
  EXPECT_NEAR(std::ranges::count(a, 0.0f) / 12800.0, 0.25, 0.015);
  EXPECT_NEAR(std::reduce(a.begin(), a.end()) / 12800, 1, 0.02);
  // The mean of the product of independent masks is 1 as well.
  EXPECT_NEAR(std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / 12800, 1, 0.03);
}

TEST(Kernels, AnIdleOptimizerNeverHoldsSubnormals) {
  for (const bool adam : {true, false}) {
    Floats weights(16, 1.0f), momentum(16, 1.0f), variance(16, 1.0f), zeros(16);
    const float* const gradient = zeros.data();
    const UpdateRule rule{adam, 1, 0.1, 0.5, 0.5, 0.5, 1e-8};
    for (int step = 0; step < 2000; ++step) {
      UpdateWeights(rule, {&gradient, 1}, {weights, momentum.data(), variance.data()});
      for (const float value : {weights[0], momentum[0], variance[0]}) {
        ASSERT_NE(std::fpclassify(value), FP_SUBNORMAL);
      }
    }
  }
}

TEST(Rounds, RunEachItemOnceARound) {
  std::array<int, 4> runs{};
  int rounds = 0;
  RunRounds(
      runs.size(), [&](size_t item) { ++runs[item]; },
      [&] {
        EXPECT_THAT(runs, testing::Each(++rounds));
        return rounds < 2000;
      });
  EXPECT_EQ(rounds, 2000);
}

TEST(Rounds, GoOnWhileTheOtherThreadsAreBusy) {
  std::atomic<int> rounds = 0;
  ParallelFor(ThreadCount(), [&](size_t index) {
    if (index == 0) RunRounds(8, [](size_t) {}, [&] { return ++rounds < 100; });
    while (rounds < 100) std::this_thread::yield();
  });
  EXPECT_EQ(rounds, 100);
}

}  // namespace
}  // namespace hornbeam
