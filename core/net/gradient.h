// A gradient summed over some rows, and how several are added.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/net/kernels.h"
#include "core/net/shape.h"
#include "hornbeam/v1/network_tasks.pb.h"

namespace hornbeam {

// It has a row only for the indicators that the rows set, so its cost does not grow with the number
// of a category's levels. `shape` must outlive it.
class alignas(64) Gradient {
 public:
  explicit Gradient(const Shape& shape);

  // Leaves the dense part as it is, to be overwritten.
  void Reset();
  // Adds each row of the first layer's `deltas` to the indicators that its row of `picks` lists.
  void AddIndicatorRows(ConstMatrix picks, ConstMatrix deltas);
  // Fails unless `message` suits the shape.
  absl::Status Load(const v1::NetworkGradient& message);

  float* dense() { return dense_.data(); }
  const float* dense() const { return dense_.data(); }
  std::span<const uint32_t> indicators() const { return indicators_; }
  bool Has(uint32_t indicator) const { return row_of_[indicator] != 0; }
  // Zeros unless Has(indicator).
  const float* IndicatorRow(uint32_t indicator) const {
    return rows_.data() + row_of_[indicator] * shape_->indicator_stride();
  }

  // The rows' weighted loss; not finite if the network has blown up.
  double loss() const { return loss_; }
  void AddLoss(double loss) { loss_ += loss; }

 private:
  uint32_t RowFor(uint32_t indicator);

  const Shape* shape_;
  double loss_ = 0;
  Floats dense_;
  std::vector<uint32_t> indicators_;
  // Row 0 of `rows_` stays zero, and row i + 1 belongs to indicators_[i].
  std::vector<uint32_t> row_of_;
  Floats rows_;
  std::vector<float> picked_rows_;
};

// The sum of 1, 2, 4, 8 or 16 gradients as the leaves of a full binary tree. Summing the sums of
// equal, consecutive parts gives the same bits, which is why the plan cannot reach the model.
class GradientSum {
 public:
  explicit GradientSum(std::span<const Gradient> leaves) : leaves_(leaves) {}

  double Loss() const;
  // Calls `use` with the leaves' dense parts from `offset` on.
  void WithDense(size_t offset, absl::FunctionRef<void(Addends)> use) const;
  // Calls `use` once for each indicator that any leaf has and that leaves the remainder `slice`
  // when divided by `slices`, a power of two.
  void ForEachIndicator(size_t slice, size_t slices,
                        absl::FunctionRef<void(uint32_t, Addends)> use) const;

  v1::NetworkGradient ToMessage(const Shape& shape) const;

 private:
  std::span<const Gradient> leaves_;
};

}  // namespace hornbeam
