// Random draws that are the same on every machine and standard library.
//
// A generator is keyed by what it is for (seed, tree, node path; seed, epoch, micro-batch), never
// by who runs it or when.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace hornbeam {

// SplitMix64's increment and output function.
inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;
constexpr uint64_t Scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// A key that depends on `key` and on each of `parts` in order.
template <typename... Parts>
constexpr uint64_t DeriveKey(uint64_t key, Parts... parts) {
  ((key = Scramble(Scramble(key + kGoldenGamma) + static_cast<uint64_t>(parts))), ...);
  return key;
}

// The first part of every key derived from a user's seed, so that no two uses share draws.
enum class Purpose { kHoldOut, kBootstrap, kColumnOrder, kNetwork, kPerceptron, kImportance };

class Random {
 public:
  explicit constexpr Random(uint64_t key) : state_(key) {}

  constexpr uint64_t Next() { return Scramble(state_ += kGoldenGamma); }

  // Uniform in [0, bound), with a bias below bound / 2^64.
  constexpr uint64_t Below(uint64_t bound) {
    return static_cast<uint64_t>((static_cast<__uint128_t>(Next()) * bound) >> 64);
  }

  // Uniform in [0, 1).
  constexpr double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  template <typename T>
  void Shuffle(std::span<T> items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  uint64_t state_;
};

}  // namespace hornbeam
