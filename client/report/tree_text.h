// A tree as an outline, as rules and as a Graphviz graph, and the phrases that they share.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/tree/tree_index.h"
#include "hornbeam/v1/pruning.pb.h"

namespace hornbeam {

// Where a list of levels must fit in a picture or a table, it is cut after this many.
inline constexpr size_t kLevelsShown = 6;

// These phrases are not escaped.

// To six significant digits or a whole number, whichever says more.
std::string ValueText(double value);
// "14 rows: 9 Yes, 5 No", with percentages in place of the counts where rows are weighted.
std::string CountsText(const v1::Schema& schema, int64_t rows,
                       std::span<const double> class_weights);
std::string CountsText(const TreeIndex& tree, uint32_t node);
// The node's class or value.
std::string OutcomeText(const TreeIndex& tree, uint32_t node);
// How both parts of a hybrid did on one leaf's validation rows.
std::string EvidenceText(const v1::Schema& schema, const v1::GateLeaf& leaf);

// One for each class.
std::vector<double> ClassWeights(const TreeIndex& tree, uint32_t node);
// The positions of up to `count` positive weights, the heaviest first.
std::vector<int> Heaviest(std::span<const double> weights, size_t count);

// The part of a tree that is to be shown.
struct TreeView {
  const TreeIndex& tree;
  // A split at this depth is shown as a leaf, with the size of what is left out.
  uint32_t most_depth = std::numeric_limits<uint32_t>::max();
  // A hybrid's.
  const v1::HybridGate* gate = nullptr;

  bool IsTip(uint32_t node) const { return tree.is_leaf(node) || tree.depth(node) == most_depth; }
  // The next node to show, in preorder; the tree's size after the last.
  uint32_t After(uint32_t node) const { return IsTip(node) ? tree.end(node) : node + 1; }
  // Null unless the node is a hybrid's leaf.
  const v1::GateLeaf* GateAt(uint32_t node) const {
    return gate != nullptr && tree.is_leaf(node) ? &gate->leaves(tree.leaves_before(node))
                                                 : nullptr;
  }
  // Whether a hybrid's network decides every row that comes to the node.
  bool DefersToNetwork(uint32_t node) const;
};

// Takes output in pieces, which are safe for a terminal.
using TextSink = absl::FunctionRef<void(std::string_view)>;

void WriteOutline(const TreeView& view, TextSink sink);
void WriteRules(const TreeView& view, TextSink sink);
void WriteDot(const TreeView& view, TextSink sink);

}  // namespace hornbeam
