// Scores a tree as its subtrees are cut back to leaves, without routing any row again.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "core/tree/tree_index.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

// Log loss takes no probability to be smaller than this.
inline constexpr double kLeastProbability = 1e-15;

// A row, or several alike, and the leaf of the whole tree that it reaches.
struct LeafRow {
  uint32_t leaf = 0;
  // A class or a value.
  double target = 0;
  double weight = 1;
};

// The score of some rows under the nodes that are now the tree's leaves. It starts at the whole
// tree, and is the same on every machine.
class CutScore {
 public:
  // `metric` must suit the tree's task. `rows` must ascend by leaf.
  static std::unique_ptr<CutScore> Create(const TreeIndex& tree, v1::Metric metric,
                                          std::span<const LeafRow> rows);
  virtual ~CutScore() = default;

  // Lets the nodes `in` predict the rows that the nodes `out` did, and says whether the score fell.
  virtual bool Swap(std::span<const uint32_t> out, std::span<const uint32_t> in) = 0;
  // Nothing where the rows do not define it.
  virtual std::optional<double> score() const = 0;
};

}  // namespace hornbeam
