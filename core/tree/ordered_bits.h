// Maps numbers to unsigned integers that sort the same way.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace hornbeam {

// Equal numbers give equal bits, the two zeros included. Requires that `value` is not NaN.
template <typename T>
uint64_t OrderedBits(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<int64_t>(static_cast<double>(value) + 0.0);
    return static_cast<uint64_t>(bits) ^ (static_cast<uint64_t>(bits >> 63) | kSign);
  } else {
    return static_cast<uint64_t>(static_cast<int64_t>(value)) ^ kSign;
  }
}

}  // namespace hornbeam
