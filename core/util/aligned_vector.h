// A vector aligned for SIMD. Highway's own goes on with a null pointer when memory runs out.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <new>
#include <vector>

namespace hornbeam {

template <typename T>
struct AlignedAllocator : hwy::AlignedAllocator<T> {
  T* allocate(size_t count) {
    T* const memory = hwy::AlignedAllocator<T>::allocate(count);
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
  }
};

template <typename T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

}  // namespace hornbeam
