// The part of a hybrid that lets its tree's reliable leaves decide in place of its network.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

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
class GateChooser {
 public:
  // Keeps a reference to the tree.
  explicit GateChooser(const TreeIndex& tree);

  void Add(const GateRow& row);
  v1::HybridGate Choose() const;

 private:
  struct Tally {
    int64_t rows = 0;
    double weight = 0;
    // Squared misses, scaled, times weight.
    double tree = 0;
    double network = 0;

    void Add(const Tally& other);
  };

  double Score(double misses, double weight) const;
  double ErrorBound(const Tally& leaf) const;
  std::vector<uint32_t> LeavesInsideBoundary() const;
  void Summarize(v1::HybridGate& gate) const;

  const TreeIndex& tree_;
  const bool classifies_;
  // Keeps the squares of huge and tiny targets in range.
  const double scale_;
  std::vector<Tally> leaves_;
  Tally all_;
};

// Of the gates for ever deeper trees, the first whose hybrid scores about as well as any of those
// trees does alone.
size_t FirstGoodEnough(std::span<const v1::HybridGate> gates, bool classifies);

// Requires a tree that has passed ValidateTree.
absl::Status ValidateGate(const v1::Tree& tree, const v1::HybridGate& gate);

// `votes` holds the network's vote for each row of `features`, row by row: a share per class, or
// one value. Replaces it with the tree's wherever the row's leaf decides.
void ApplyGate(const TreeIndex& tree, const v1::HybridGate& gate, std::span<const Column> features,
               std::span<double> votes);

}  // namespace hornbeam
