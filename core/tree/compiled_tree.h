// A tree laid out for fast walking, over keys in place of values.
//
// An ordered column's key is the number of the forest's thresholds on it that are below the value.
// A category's key is its code, or the number of levels if it is unseen. Missing comes after
// either.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/v1/table.pb.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

// The distinct thresholds of one column, ascending, as OrderedBits.
using Thresholds = std::vector<uint64_t>;

std::vector<Thresholds> CollectThresholds(const v1::Schema& schema,
                                          std::span<const v1::Tree* const> trees);

class CompiledTree {
 public:
  enum Kind : uint32_t { kRange, kBitmap, kListed, kLeaf };
  // The label of a leaf that holds more than one class.
  static constexpr uint32_t kMixed = (1U << 30) - 1;

  struct Turn {
    uint32_t key;
    uint32_t branch;
  };
  struct Share {
    uint32_t label;
    bool last;
    double share;
  };
  struct Range {
    uint32_t first;
    uint32_t count;
  };

  // Siblings are adjacent.
  struct Node {
    Kind kind() const { return static_cast<Kind>(link & 3); }
    // How far ahead a split's first child is, or a leaf's label.
    uint32_t operand() const { return link >> 2; }

    union {
      // kRange: the keys that take the second branch.
      Range range;
      // kBitmap: each key's branch.
      const uint8_t* bitmap;
      // kListed: first {how many follow, the branch of all other keys}, then by ascending key.
      const Turn* turns;
      // A leaf's mean; with up to two classes the second's share; otherwise 1, unless it is mixed.
      double value;
      const Share* shares;
    };
    uint32_t column;
    uint32_t link;
  };

  CompiledTree() = default;
  CompiledTree(const v1::Schema& schema, const v1::Tree& tree,
               std::span<const Thresholds> thresholds);
  CompiledTree(CompiledTree&&) = default;
  CompiledTree& operator=(CompiledTree&&) = default;

  const Node* root() const { return nodes_.data(); }
  bool tests_categories() const { return !bitmaps_.empty() || !turns_.empty(); }

 private:
  class Compiler;

  std::vector<Node> nodes_;
  std::vector<uint8_t> bitmaps_;
  std::vector<Turn> turns_;
  std::vector<Share> shares_;
};

// How many of `sorted` are below `value`, without a branch to predict.
inline uint32_t CountBelow(std::span<const uint64_t> sorted, uint64_t value) {
  if (sorted.empty()) return 0;
  size_t base = 0;
  for (size_t count = sorted.size(); count > 1; count -= count / 2) {
    base += (count / 2) & -static_cast<size_t>(sorted[base + count / 2 - 1] < value);
  }
  return base + (sorted[base] < value ? 1 : 0);
}

}  // namespace hornbeam
