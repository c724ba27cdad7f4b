#include "core/net/matrix_product.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include "absl/log/check.h"
#include "core/net/simd_targets.h"
#include "core/util/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/net/matrix_product.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr size_t kLanes = hn::MaxLanes(kTag);
// Six rows of this many vectors, and one row of the right side, fill the registers.
constexpr size_t kWidestPanel = HWY_REGISTERS >= 32 ? 4 : 2;

// Some columns of the right side, with a row for each index that is summed over.
struct Panel {
  const float* data;
  size_t stride;
  size_t first_column;
};

template <size_t kRows, size_t kVectors>
HWY_INLINE void MultiplyTile(const Product& product, const Panel& panel, size_t first_row) {
  const size_t out_stride = product.out.stride;
  const size_t corner = first_row * out_stride + panel.first_column;
  float* const out = product.out.data + corner;
  alignas(64) static constexpr float kZeros[kVectors * kLanes] = {};
  const float* const start = product.accumulate        ? out
                             : product.bias != nullptr ? product.bias + panel.first_column
                                                       : kZeros;
  const size_t start_stride = product.accumulate ? out_stride : 0;
  Vector sums[kRows * kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    sums[i] = hn::LoadU(kTag, start + i / kVectors * start_stride + i % kVectors * kLanes);
  }

  const bool transposed = product.transposed == Transposed::kLeft;
  const size_t row_step = transposed ? 1 : product.left.stride;
  const size_t depth_step = transposed ? product.left.stride : 1;
  const float* left = product.left.data + first_row * row_step;
  const float* right = panel.data;
  for (size_t k = product.depth(); k > 0; --k, left += depth_step, right += panel.stride) {
    Vector factors[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) factors[v] = hn::LoadU(kTag, right + v * kLanes);
#pragma GCC unroll 32
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const Vector factor = hn::Set(kTag, left[i / kVectors * row_step]);
      sums[i] = hn::MulAdd(factor, factors[i % kVectors], sums[i]);
    }
  }

  const auto store = [&](auto finish) HWY_ATTR {
#pragma GCC unroll 32
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t at = i / kVectors * out_stride + i % kVectors * kLanes;
      hn::StoreU(finish(sums[i], at), kTag, out + at);
    }
  };
  const Vector zero = hn::Zero(kTag);
  if (product.relu) {
    store([&](Vector sum, size_t) HWY_ATTR { return hn::IfThenZeroElse(hn::Lt(sum, zero), sum); });
  } else if (product.gate != nullptr) {
    store([&, gate = product.gate + corner](Vector sum, size_t at) HWY_ATTR {
      return hn::IfThenElseZero(hn::Gt(hn::LoadU(kTag, gate + at), zero), sum);
    });
  } else {
    store([](Vector sum, size_t) HWY_ATTR { return sum; });
  }
}

// Covers the rows from `row` on with tiles of kRows, then with ever lower ones.
template <size_t kRows, size_t kVectors>
HWY_NOINLINE HWY_FLATTEN void MultiplyRows(const Product& product, const Panel& panel, size_t row) {
  for (; row + kRows <= product.out.rows; row += kRows) {
    MultiplyTile<kRows, kVectors>(product, panel, row);
  }
  if constexpr (kRows > 1) {
    if (row < product.out.rows)
      MultiplyRows<(kRows > 4 ? 4 : kRows / 2), kVectors>(product, panel, row);
  }
}

// Writes the transpose of a square of kLanes rows, of which those past `source.rows` are zeros.
HWY_INLINE void TransposeSquare(ConstMatrix source, float* out, size_t out_stride) {
  Vector rows[kLanes];
#pragma GCC unroll 16
  for (size_t i = 0; i < kLanes; ++i) {
    rows[i] = i < source.rows ? hn::LoadU(kTag, source.row(i)) : hn::Zero(kTag);
  }
  // A perfect shuffle rotates the bits of (row, column) by one.
#pragma GCC unroll 4
  for (size_t round = 0; round < hwy::CeilLog2(kLanes); ++round) {
    Vector mixed[kLanes];
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kTag, rows[i], rows[i + kLanes / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(kTag, rows[i], rows[i + kLanes / 2]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < kLanes; ++i) hn::StoreU(rows[i], kTag, out + i * out_stride);
}

// Valid until this thread's next call.
Panel TransposedPanel(ConstMatrix right, size_t first_column, size_t width) {
  thread_local Floats buffer;
  if (buffer.size() < Padded(right.columns) * width) buffer.resize(Padded(right.columns) * width);
  float* const panel = buffer.data();
  for (size_t column = 0; column < width; column += kLanes) {
    const size_t first = std::min(first_column + column, right.rows);
    const ConstMatrix band = right.Rows(first, right.rows - first);
    for (size_t k = 0; k < right.columns; k += kLanes) {
      TransposeSquare(band.Columns(k, kLanes), panel + k * width + column, width);
    }
  }
  return {panel, width, first_column};
}

// Covers the columns from `column` on with panels of kVectors, then with ever narrower ones.
template <size_t kVectors>
void MultiplyColumns(const Product& product, size_t column) {
  constexpr size_t kWidth = kVectors * kLanes;
  for (; column + kWidth - kLanes < product.out.columns; column += kWidth) {
    const Panel panel = product.transposed == Transposed::kRight
                            ? TransposedPanel(product.right, column, kWidth)
                            : Panel{product.right.data + column, product.right.stride, column};
    MultiplyRows<(kVectors == kWidestPanel ? 6 : 8), kVectors>(product, panel, 0);
  }
  if constexpr (kVectors > 1) MultiplyColumns<kVectors / 2>(product, column);
}

[[maybe_unused]] void MultiplyAll(const Product& product) {
  MultiplyColumns<kWidestPanel>(product, 0);
}

}  // namespace
}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
// <omp.h> comes with GCC, where clang-tidy cannot read it.
extern "C" void omp_set_num_threads(int threads);

namespace hornbeam {
namespace {

HWY_EXPORT(MultiplyAll);

// oneDNN copies its operands into cache-sized pieces. That pays from about 2048 x 2048 weights;
// below it the copies, and the separate passes for bias and ReLU, cost about a tenth.
bool SuitsLibrary(const Product& product) {
  constexpr size_t kLargeLayer = size_t{1} << 22;
  constexpr size_t kNarrow = 64;
  const size_t weights = product.transposed == Transposed::kLeft
                             ? product.out.rows * product.out.columns
                             : product.right.rows * product.right.columns;
  return weights >= kLargeLayer &&
         std::min({product.out.rows, product.out.columns, product.depth()}) >= kNarrow;
}

void MultiplyInLibrary(const Product& product) {
  const Matrix out = product.out;
  const bool biased = !product.accumulate && product.bias != nullptr;
  for (size_t row = 0; biased && row < out.rows; ++row) {
    std::copy_n(product.bias, out.columns, out.row(row));
  }
  // The setting belongs to the calling thread.
  omp_set_num_threads(1);
  CHECK_EQ(
      dnnl_sgemm(product.transposed == Transposed::kLeft ? 'T' : 'N',
                 product.transposed == Transposed::kRight ? 'T' : 'N', out.rows, out.columns,
                 product.depth(), 1, product.left.data, product.left.stride, product.right.data,
                 product.right.stride, product.accumulate || biased ? 1 : 0, out.data, out.stride),
      dnnl_success);
  if (product.relu || product.gate != nullptr) {
    // A product over no indices only finishes.
    MultiplyInOrder({.left = {out.data, out.rows, 0, 0},
                     .right = out,
                     .out = out,
                     .accumulate = true,
                     .relu = product.relu,
                     .gate = product.gate});
  }
}

}  // namespace

void MultiplyInOrder(const Product& product) { HWY_DYNAMIC_DISPATCH(MultiplyAll)(product); }

void Multiply(const Product& product) {
  SuitsLibrary(product) ? MultiplyInLibrary(product) : MultiplyInOrder(product);
}

uint64_t LibraryKernels() {
  const dnnl_version_t& version = *dnnl_version();
  return DeriveKey(dnnl_get_effective_cpu_isa(), version.major, version.minor, version.patch);
}

}  // namespace hornbeam
#endif
