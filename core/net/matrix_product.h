// Matrix products on one thread, with a layer's bias and ReLU folded in.
#pragma once

#include <cstdint>

#include "core/net/matrix.h"

namespace hornbeam {

enum class Transposed { kNeither, kLeft, kRight };

// out = finish(start + left x right). `right` and `out` have padded rows, and the padding of `out`
// may be written.
struct Product {
  ConstMatrix left;
  ConstMatrix right;
  Matrix out;
  Transposed transposed = Transposed::kNeither;
  // The start is what `out` holds, or else `bias` in every row, or else zero.
  bool accumulate = false;
  const float* bias = nullptr;
  // Finish by zeroing what is negative.
  bool relu = false;
  // Finish by zeroing wherever this matrix, laid out as `out` is, is not positive.
  const float* gate = nullptr;

  size_t depth() const { return transposed == Transposed::kLeft ? left.rows : left.columns; }
};

// Each entry is one chain of multiply-adds in index order. Its bits therefore depend neither on the
// other rows nor on the width of the CPU's vectors.
void MultiplyInOrder(const Product& product);

// The same for small layers. Large ones go to oneDNN, whose bits depend on the shapes and on
// LibraryKernels.
void Multiply(const Product& product);

// Identifies oneDNN's version and the instruction set that it uses here.
uint64_t LibraryKernels();

}  // namespace hornbeam
