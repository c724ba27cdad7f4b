// Exact Shapley values of a tree's or a forest's vote (path-dependent TreeSHAP).
//
// Knowing only some columns, a tree follows the row at splits on those and goes every way, in
// proportion to training weight, at the others. Along the path to a leaf, let z_j be the product of
// the weight shares at column j's splits, and q_j be 1 / z_j if the row passes them all and 0 if
// not. With g_j(t) = 1 + (q_j - 1) t, and y the leaf's value times its share of the tree's weight,
// the leaf adds to column i's Shapley value
//
//   y (q_i - 1) * integral from 0 to 1 of prod_{j != i} g_j(t) dt.
//
// That is a polynomial of degree under d, the most distinct columns on a path, so Gauss-Legendre
// quadrature on d / 2 points is exact. A branch that changes its column's q by delta multiplies the
// product by 1 + delta t / g, where g is the column's factor above the split. Let C(t) be the
// product down to a split, and H(t) the sum of y times the factors below a child. The leaves' terms
// then telescope into one for each branch:
//
//   delta * integral of C(t) H(t) / g(t)^2 dt.
//
// So a row costs O(nodes * d), and rows differ only in delta, which lets them share SIMD vectors.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/table/column.h"
#include "hornbeam/v1/table.pb.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

struct ShapValues {
  // The vote when nothing is known: a share per class, or one value.
  std::vector<double> baseline;
  // Row by row, one for each feature. They sum to the row's vote less the baseline.
  std::vector<double> contributions;
};

// Explains, for each row, the trees' mean vote for its class in `labels` (0 for regression). The
// result does not depend on the rows around it or on the thread count. Uses the thread pool, and
// calls `tree_done` after each tree.
ShapValues TreeShap(const v1::Schema& schema, std::span<const v1::Tree* const> trees,
                    std::span<const Column> features, std::span<const int> labels,
                    absl::FunctionRef<void()> tree_done);

}  // namespace hornbeam
