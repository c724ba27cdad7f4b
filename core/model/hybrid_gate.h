// The part of a hybrid that lets its tree's reliable leaves decide in place of its network.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "core/table/column.h"
#include "core/tree/tree_index.h"
#include "hornbeam/v1/pruning.pb.h"

namespace hornbeam {

// A leaf needs this many validation rows to prove itself.
inline constexpr int kFewestGateRows = 10;

// A validation row, and how far each part missed it: by 0 or 1 for a class, or by a distance.
struct GateRow {
  uint32_t leaf = 0;
  double weight = 1;
  double tree_miss = 0;
  double network_miss = 0;
};

// Ranks the leaves by how little error their validation rows prove, and draws the boundary as far
// down that ranking as costs next to nothing in the hybrid's score. A leaf with few rows, or one
// where the network is clearly better, never decides.
v1::HybridGate ChooseGate(const TreeIndex& tree, std::span<const GateRow> rows);

// Requires a tree that has passed ValidateTree.
absl::Status ValidateGate(const v1::Tree& tree, const v1::HybridGate& gate);

// `votes` holds the network's vote for each row of `features`, row by row: a share per class, or
// one value. Replaces it with the tree's wherever the row's leaf decides.
void ApplyGate(const TreeIndex& tree, const v1::HybridGate& gate, std::span<const Column> features,
               std::span<double> votes);

}  // namespace hornbeam
