// Explains one tree's vote by the row's own path: each test's column is credited with the change in
// vote from the node above it to the node below. A column that the path never tests gets nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "core/tree/tree_index.h"
#include "core/util/headroom.h"

namespace hornbeam {

// Thread-safe. Keeps a reference to the tree. `label` is a class, and 0 for regression.
class PathCredit {
 public:
  explicit PathCredit(const TreeIndex& tree);

  // TreeIndex::Vote(node)[label], in logarithmic time.
  double Vote(uint32_t node, int label) const;
  // One for each feature. They sum to the leaf's vote less the root's.
  std::vector<double> Contributions(uint32_t leaf, int label) const;

 private:
  struct ClassLeaves {
    // The leaves that hold the class, ascending, and the running total of its units, from 0.
    std::vector<uint32_t> leaves;
    std::vector<uint64_t> units_before = {0};
  };

  const TreeIndex& tree_;
  std::vector<ClassLeaves> classes_;
  Headroom headroom_;
};

}  // namespace hornbeam
