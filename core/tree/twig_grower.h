// Grows a twig: the subtree of a node with a few dozen samples, of two classes or for regression.
//
// Nine in ten of a tree's splits are in twigs. There, what a node costs whatever its size outweighs
// the work on its samples, so they have kernels of their own. The tree is the one that SplitSearch
// and Brancher would give.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/tree/column_order.h"
#include "core/tree/slot_scan.h"
#include "core/tree/subtable.h"
#include "core/tree/tree_rules.h"
#include "core/tree/twig_parting.h"
#include "core/tree/twig_search.h"

namespace hornbeam {

// One thread's workspace for the nodes of one subtable. Keeps references to its arguments.
class TwigGrower {
 public:
  TwigGrower(const TreeRules& rules, const ColumnOrder& order, Subtable& subtable);

  bool Suits(const Node& node, const NodeStats& stats) const {
    return node.samples.size() <= most_samples_ && node.left_out.size() <= kMaxTwigRows &&
           stats.classes.size() <= 2;
  }

  // Appends the subtree of a node that may be split, and groups its left-out rows by leaf.
  void Grow(const Node& root, const NodeStats& stats, v1::GrownTree& grown);

 private:
  static constexpr size_t kBatch = 8;

  // A pending node, with its own copy of its rows.
  struct Frame {
    TwigArray<Sample> samples;
    TwigArray<uint32_t> left_out;
    Node node;
    int64_t weight, sum;
  };

  struct Gap {
    const RankedColumn* column;
    uint32_t left_key, right_key;
  };

  void SetStats(const Frame& frame);
  void RefineTargets(Frame& frame);
  // Null if the node is to be a leaf.
  const TwigTrial* Search(const Frame& frame);
  size_t ChooseColumns(const Node& node);
  // Leaves the right child in `frame`.
  void Split(const TwigTrial& trial, Frame& frame, Frame& left, v1::Tree& tree);
  // These two return a bit for each of `keys` that goes right.
  uint64_t PlaceThreshold(const TwigTrial& trial, const TwigParting& parting,
                          std::span<const uint32_t> keys);
  uint64_t ListLevels(const TwigTrial& trial, const TwigParting& parting,
                      std::span<const uint32_t> keys, v1::Tree& tree);

  const TwigSearcher& searcher_ = TwigSearcher::Get();
  const TwigParter& parter_ = TwigParter::Get();
  const TreeRules& rules_;
  const ColumnOrder& order_;
  Subtable& subtable_;
  SlotScan scan_;
  size_t most_samples_;
  std::vector<TwigColumn> columns_;
  std::vector<uint32_t> chosen_;

  std::unique_ptr<Frame[]> frames_;
  // A batch's trials, and then the best one of earlier batches.
  std::unique_ptr<TwigTrial[]> trial_memory_;
  std::array<TwigTrial*, kBatch + 1> trials_{};
  TwigLanes lanes_{};
  // The twig's two classes.
  std::array<uint32_t, 2> labels_{};
  NodeStats stats_;
  Cut cut_;
  v1::Branching test_;
  // Thresholds wait for the end of the twig, by when their values have come from memory.
  std::vector<Gap> gaps_;
};

}  // namespace hornbeam
