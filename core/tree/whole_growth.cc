#include "core/tree/whole_growth.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/tree/branching.h"
#include "core/tree/column_order.h"
#include "core/tree/growing_tree.h"
#include "core/tree/split_queue.h"
#include "core/tree/split_search.h"
#include "core/tree/subtable.h"
#include "core/tree/twig_grower.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

// Below this many keys, a node is not worth sharing between threads or checking for cancellation.
constexpr size_t kLargeNodeKeys = 1 << 15;
constexpr size_t kBatchColumns = SplitSearch::kMaxBatch;

// One thread's workspace for one tree.
class Grower {
 public:
  // With a subtable, it grows the nodes that are loaded into that.
  Grower(const GrowthInputs& inputs, const ColumnOrder& order, const Bag& bag,
         Subtable* subtable = nullptr)
      : inputs_(inputs),
        rules_(inputs.schema, inputs.recipe, bag),
        subtable_(subtable),
        summarizer_(bag),
        search_(bag, inputs.recipe.options()),
        order_(order),
        brancher_(inputs.recipe, bag),
        mask_words_((rules_.columns() + 63) / 64),
        many_flags_(2 * inputs.table.CountWithCommonKey() > rules_.columns()) {
    if (subtable != nullptr) twigs_.emplace(rules_, order, *subtable);
  }

  Summarizer& summarizer() { return summarizer_; }

  // Tries the node's columns in its order. `constant` has a bit for each column that is known to be
  // constant in the node, and gains those that turn out to be.
  void Search(const Node& node, const NodeStats& stats, uint64_t* constant, Cut& best) {
    best.Clear();
    search_.StartNode(node.samples, stats);
    const std::span<const uint32_t> order = order_.Of(node.path);
    if (subtable_ != nullptr && many_flags_) {
      subtable_->VisitVarying(
          node.samples, [&](auto varies) { TryInOrder(node, order, varies, constant, best); });
    } else {
      TryInOrder(
          node, order,
          [&](uint32_t column) { return (~constant[column / 64] >> (column % 64) & 1) != 0; },
          constant, best);
    }
  }

  template <typename MayVary>
  void TryInOrder(const Node& node, std::span<const uint32_t> order, MayVary may_vary,
                  uint64_t* constant, Cut& best) {
    size_t next = 0;
    for (size_t wanted = rules_.columns_tried(); wanted > 0 && next < order.size();) {
      // Columns are drawn in batches so that skipping one is not a branch to mispredict.
      size_t count = 0;
      while (count < std::min(wanted, kBatchColumns) && next < order.size()) {
        batch_[count] = order[next];
        count += may_vary(order[next++]) ? 1 : 0;
      }
      const uint32_t found = Try(node, std::span(batch_).first(count), best);
      if (best.perfect) return;
      wanted -= count;
      for (uint32_t bits = found; bits != 0; bits &= bits - 1) {
        const uint32_t column = batch_[std::countr_zero(bits)];
        constant[column / 64] |= uint64_t{1} << (column % 64);
        ++wanted;
      }
    }
  }

  // Tries whichever columns `next` hands this thread, in ascending order.
  void SearchShare(const Node& node, const NodeStats& stats, std::atomic<int>& next, Cut& best) {
    search_.StartNode(node.samples, stats);
    for (uint32_t column = next++; column < rules_.columns(); column = next++)
      Try(node, {&column, 1}, best);
  }

  std::span<const Node> Split(const Node& node, const Cut& cut, v1::Branching& test) {
    return brancher_.Split(node, cut, inputs_.table.column(cut.column), Keys(node, cut.column),
                           test);
  }

  // Depth first, which is preorder. `constant` is as for Search, or null.
  void GrowSubtree(const Node& root, const uint64_t* constant, v1::GrownTree& grown) {
    NodeStats stats;
    // Each pending node has a mask of its known constant columns at the same position.
    std::vector<Node> pending = {root};
    std::vector<uint64_t> masks(mask_words_);
    if (constant != nullptr) std::copy_n(constant, mask_words_, masks.begin());
    while (!pending.empty()) {
      const Node node = pending.back();
      pending.pop_back();
      if (IsLarge(node) && inputs_.cancelled()) break;
      const size_t mask = pending.size() * mask_words_;
      summarizer_.Summarize(node.samples, stats);
      const bool may_split = rules_.MaySplit(node, stats);
      if (may_split && GrowInSubtable(node, masks.data() + mask, grown)) continue;
      if (may_split && twigs_ && twigs_->Suits(node, stats)) {
        twigs_->Grow(node, stats, grown);
        continue;
      }
      if (may_split) Search(node, stats, masks.data() + mask, cut_);
      if (!may_split || !rules_.IsWorthwhile(cut_, node, stats)) {
        rules_.AppendLeaf(node, stats, grown);
        continue;
      }
      const std::span<const Node> children = Split(node, cut_, test_);
      rules_.AppendSplit(test_, grown);
      for (size_t i = children.size(); i > 0; --i) pending.push_back(children[i - 1]);
      const size_t end = pending.size() * mask_words_;
      if (masks.size() < end) masks.resize(end);
      for (size_t i = mask + mask_words_; i < end; ++i) masks[i] = masks[i - mask_words_];
    }
  }

  bool IsLarge(const Node& node) const {
    return node.samples.size() * rules_.columns_tried() >= kLargeNodeKeys;
  }

 private:
  bool GrowInSubtable(const Node& node, const uint64_t* constant, v1::GrownTree& grown) {
    if (subtable_ != nullptr) return false;
    if (!inner_) {
      copy_.emplace(inputs_.table, rules_.bag());
      inner_ = std::make_unique<Grower>(inputs_, order_, copy_->bag(), &*copy_);
    }
    if (!copy_->Fits(node)) return false;
    copy_->Load(node);
    inner_->GrowSubtree(node, constant, grown);
    copy_->Unload(node);
    return true;
  }

  KeyView Keys(const Node& node, int column) const {
    return subtable_ != nullptr ? subtable_->keys(column)
                                : inputs_.table.keys(column, node.samples.size());
  }
  uint32_t Try(const Node& node, std::span<const uint32_t> indices, Cut& best) {
    for (size_t i = 0; i < indices.size(); ++i) {
      const int index = indices[i];
      columns_[i] = {&inputs_.table.column(index), Keys(node, index), index,
                     subtable_ != nullptr ? KeyView() : inputs_.table.coarse_keys(index)};
    }
    return search_.Try(std::span(columns_).first(indices.size()), best);
  }

  const GrowthInputs& inputs_;
  const TreeRules rules_;
  Subtable* const subtable_;
  Summarizer summarizer_;
  SplitSearch search_;
  const ColumnOrder& order_;
  Brancher brancher_;
  const size_t mask_words_;
  std::array<uint32_t, kBatchColumns> batch_{};
  std::array<NodeColumn, kBatchColumns> columns_{};
  Cut cut_;
  v1::Branching test_;
  // Most columns have one common value, so they are often constant, and best found all at once.
  const bool many_flags_;
  std::optional<TwigGrower> twigs_;
  std::optional<Subtable> copy_;
  std::unique_ptr<Grower> inner_;
};

// The threads that grow one tree.
class Crew {
 public:
  Crew(const GrowthInputs& inputs, GrowingTree& tree)
      : inputs_(inputs), tree_(tree), order_(tree.rules().columns(), inputs.recipe) {
    const int threads = inputs.recipe.in_forest() ? 1 : ThreadCount();
    for (int i = 0; i < threads; ++i) growers_.emplace_back(inputs, order_, tree.rules().bag());
  }

  // Splits the largest nodes with a share of the columns for each thread, then gives each thread
  // whole subtrees, the largest first.
  void GrowToFullDepth() {
    const size_t subtree_rows = tree_.node(0).samples.size() / (4 * growers_.size());
    std::vector<uint32_t> subtrees;
    for (uint32_t id = 0; id < tree_.size() && !inputs_.cancelled(); ++id) {
      if (tree_.node(id).samples.size() <= subtree_rows || !IsShared(tree_.node(id))) {
        subtrees.push_back(id);
      } else if (const Cut cut = BestCut(id); cut.found()) {
        Split(id, cut);
      }
    }
    std::ranges::sort(subtrees, std::greater(),
                      [&](uint32_t id) { return tree_.node(id).samples.size(); });
    std::atomic<size_t> next = 0;
    ParallelFor(growers_.size(), [&](size_t thread) {
      for (size_t i = next++; i < subtrees.size(); i = next++) {
        v1::GrownTree subtree;
        growers_[thread].GrowSubtree(tree_.node(subtrees[i]), nullptr, subtree);
        tree_.Graft(subtrees[i], std::move(subtree));
      }
    });
  }

  void GrowBestFirst() {
    SplitQueue queue(inputs_.recipe.options(), 1);
    absl::flat_hash_map<uint32_t, Cut> cuts;
    for (uint32_t id = 0; id < tree_.size() && !inputs_.cancelled();) {
      for (; id < tree_.size(); ++id) {
        const Cut& cut = cuts[id] = BestCut(id);
        if (!cut.found()) continue;
        queue.Push({id, static_cast<uint32_t>(cut.column),
                    cut.children(inputs_.table.column(cut.column)),
                    tree_.rules().GainInTree(cut, tree_.node(id))});
      }
      for (const SplitQueue::Entry& entry : queue.Take()) {
        Split(entry.node, cuts.extract(entry.node).mapped());
      }
    }
  }

 private:
  bool IsShared(const Node& node) const { return growers_.size() > 1 && growers_[0].IsLarge(node); }

  // Not found if the node is to be a leaf.
  Cut BestCut(uint32_t id) {
    const Node& node = tree_.node(id);
    NodeStats stats;
    growers_[0].summarizer().Summarize(node.samples, stats);
    if (!tree_.rules().MaySplit(node, stats)) return {};
    std::vector<Cut> cuts(growers_.size());
    if (IsShared(node)) {
      std::atomic<int> next = 0;
      ParallelFor(growers_.size(), [&](size_t thread) {
        growers_[thread].SearchShare(node, stats, next, cuts[thread]);
      });
    } else {
      std::vector<uint64_t> constant(tree_.rules().columns() / 64 + 1);
      growers_[0].Search(node, stats, constant.data(), cuts[0]);
    }
    Cut best =
        std::ranges::min(cuts, {}, [](const Cut& c) { return std::pair(-c.score, c.column); });
    if (!tree_.rules().IsWorthwhile(best, node, stats)) best.Clear();
    return best;
  }

  void Split(uint32_t id, const Cut& cut) {
    v1::Branching test;
    const std::span<const Node> children = growers_[0].Split(tree_.node(id), cut, test);
    test.set_node(id);
    tree_.Split(std::move(test), children);
  }

  const GrowthInputs& inputs_;
  GrowingTree& tree_;
  const ColumnOrder order_;
  std::deque<Grower> growers_;
};

}  // namespace

absl::StatusOr<v1::GrownTree> GrowWhole(const GrowthInputs& inputs) {
  GrowingTree tree(inputs.schema, inputs.targets, inputs.recipe);
  if (Crew crew(inputs, tree); inputs.recipe.options().has_max_leaves()) {
    crew.GrowBestFirst();
  } else {
    crew.GrowToFullDepth();
  }
  if (inputs.cancelled()) return absl::CancelledError("cancelled");
  return tree.Finish();
}

}  // namespace hornbeam
