// Functions whose results reach a model's bytes. libm's differ between versions and CPUs; these use
// only operations that IEEE 754 rounds one way.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace hornbeam {

// Requires a positive, finite, normal x. Within a few units in the last place; exact at powers
// of 2.
constexpr double Log2(double x) {
  // x = m * 2^exponent with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = std::bit_cast<int64_t>(x);
  const int64_t exponent = (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> 52;
  const auto m = std::bit_cast<double>(bits - exponent * (int64_t{1} << 52));
  const double z = (m - 1) / (m + 1);
  double series = 0;
#pragma GCC unroll 11
  for (int odd = 21; odd >= 1; odd -= 2) series = series * (z * z) + 1.0 / odd;
  return static_cast<double>(exponent) + 2 * std::numbers::log2e * z * series;
}

}  // namespace hornbeam
