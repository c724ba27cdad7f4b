// A tree laid out for fast walking, over keys in place of values.
//
// An ordered column's key is the number of the forest's thresholds on it that are below the value,
// or kMissingKey. A category's key is its code; then one for unseen values, then one for missing.
//
// Every node is stepped through in the same way, with no branch: bit (key + bias) >> shift of the
// tree's bits says which of two adjacent nodes comes next. A category's bias is where its own bits
// start. An ordered column's bias carries keys above the threshold into the top three bits, which
// pick one of the first eight. Leaves, and splits too wide for bits, lead back to themselves.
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
  static constexpr uint32_t kMissingKey = 1U << 30;
  // Two zeros for nodes that lead to themselves; then left, right and missing, for either way.
  static constexpr uint32_t kFirstBits = 0b110'010'00;

  enum class Kind : uint16_t { kSplit, kListed, kPureLeaf, kMixedLeaf, kMeanLeaf };

  struct Turn {
    uint32_t key;
    uint32_t node;
  };
  struct Share {
    uint32_t label;
    bool last;
    double share;
  };
  struct Node {
    // For a pure leaf its label; for the other kinds but splits, a position in their own array.
    uint32_t bias;
    uint32_t column;
    // The first of the two nodes that can come next, as a position: its byte offset over eight.
    uint32_t next;
    uint16_t shift;
    Kind kind;
  };
  // How far `next` moves for one node.
  static constexpr uint32_t kNodeStep = sizeof(Node) / 8;

  CompiledTree() = default;
  CompiledTree(const v1::Schema& schema, const v1::Tree& tree,
               std::span<const Thresholds> thresholds);
  const Node& node(size_t position) const {
    return *reinterpret_cast<const Node*>(reinterpret_cast<const char*>(nodes_.data()) +
                                          8 * position);
  }
  const uint32_t* bits() const { return bits_.data(); }
  bool has_category_bits() const { return bits_.size() > 1; }

  // The position of the child that a kListed node gives a key.
  uint32_t ListedChild(const Node& node, uint32_t key) const;
  const Share* shares(const Node& leaf) const { return &shares_[leaf.bias]; }
  double mean(const Node& leaf) const { return means_[leaf.bias]; }

 private:
  class Compiler;

  std::vector<Node> nodes_;
  std::vector<uint32_t> bits_ = {kFirstBits};
  // For each kListed node {how many follow, where all other keys go}, then by ascending key.
  std::vector<Turn> turns_;
  std::vector<Share> shares_;
  std::vector<double> means_;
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
