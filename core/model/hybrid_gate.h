// The part of a hybrid that lets its tree's reliable leaves decide in place of its network.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "core/table/column.h"
#include "core/tree/tree_index.h"
#include "hornbeam/v1/pruning.pb.h"

namespace hornbeam {

// Requires a tree that has passed ValidateTree.
absl::Status ValidateGate(const v1::Tree& tree, const v1::HybridGate& gate);

// `votes` holds the network's vote for each row of `features`, row by row: a share per class, or
// one value. Replaces it with the tree's wherever the row's leaf decides.
void ApplyGate(const TreeIndex& tree, const v1::HybridGate& gate, std::span<const Column> features,
               std::span<double> votes);

}  // namespace hornbeam
