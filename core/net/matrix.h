// Views of row-major float matrices, laid out for the kernels.
#pragma once

#include <cstddef>
#include <span>

#include "core/util/aligned_vector.h"

namespace hornbeam {

using Floats = AlignedVector<float>;

inline constexpr size_t kCacheLine = 64;

// Asks for `values` to be brought into the cache.
template <typename T>
[[gnu::always_inline]] inline void Prefetch(std::span<T> values) {
  if (values.empty()) return;
  for (size_t i = 0; i < values.size(); i += kCacheLine / sizeof(T)) __builtin_prefetch(&values[i]);
  __builtin_prefetch(&values.back());
}

// Kernels work on whole cache lines, so a row that they write has room for this many columns.
constexpr size_t Padded(size_t columns) { return (columns + 15) / 16 * 16; }

// The distance between rows. Rows a multiple of 1 KiB apart would compete for a few cache sets.
constexpr size_t StrideFor(size_t columns) {
  return Padded(columns) + (columns > 0 && Padded(columns) % 256 == 0 ? 16 : 0);
}

template <typename T>
struct MatrixView {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  size_t stride = 0;

  T* row(size_t index) const { return data + index * stride; }
  MatrixView Rows(size_t first, size_t count) const { return {row(first), count, columns, stride}; }
  MatrixView Columns(size_t first, size_t count) const {
    return {data + first, rows, count, stride};
  }
  // NOLINTNEXTLINE(google-explicit-constructor): like float* to const float*.
  operator MatrixView<const float>() const { return {data, rows, columns, stride}; }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

// Owns a matrix, which starts as zeros.
class MatrixBuffer {
 public:
  MatrixBuffer() = default;
  MatrixBuffer(size_t rows, size_t columns)
      : values_(rows * StrideFor(columns)), columns_(columns) {}

  // The first `rows` rows.
  Matrix Top(size_t rows) { return {values_.data(), rows, columns_, StrideFor(columns_)}; }
  ConstMatrix Top(size_t rows) const {
    return {values_.data(), rows, columns_, StrideFor(columns_)};
  }

 private:
  Floats values_;
  size_t columns_ = 0;
};

}  // namespace hornbeam
