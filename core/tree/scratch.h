// A buffer that split search reuses from node to node.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/tree/split_kernels.h"
#include "core/util/aligned_vector.h"

namespace hornbeam {

// Aligned, and padded for the kernels. It starts as zeros, and again whenever it has to grow.
template <typename T>
class Scratch {
 public:
  T* Reserve(size_t count) {
    if (count + kKernelPadding > values_.size()) Grow(count);
    return values_.data();
  }
  T* data() { return values_.data(); }

 private:
  [[gnu::noinline]] void Grow(size_t count) {
    const size_t size = std::max(count + kKernelPadding, values_.size() + values_.size() / 4);
    values_ = AlignedVector<T>();
    values_.resize(size);
  }

  AlignedVector<T> values_;
};

}  // namespace hornbeam
