#include "core/tree/pruning.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "core/table/table.h"

namespace hornbeam {
namespace {

// Alphas or scores this close, relative to their size, differ only by rounding.
constexpr double kRounding = 0x1p-40;
// A report keeps every size of the path up to this many leaves, and beyond it one size for each
// such share of growth.
constexpr uint32_t kCurveDetail = 256;

// Splits that go together, because the top one is worth less than those below it.
struct Link {
  double fall = 0;
  double leaves = 0;

  double alpha() const { return fall / leaves; }
  bool operator<(const Link& other) const { return alpha() < other.alpha(); }
};

// For each split, the alpha at which it goes. Each subtree keeps a heap of the links that outlast
// its root so far; pouring small heaps into large ones makes that O(n log^2 n) at any depth.
std::vector<double> SplitAlphas(const TreeIndex& tree, const std::vector<double>& falls) {
  std::vector<double> alphas(tree.size());
  std::vector<std::vector<Link>> heaps;
  size_t split = falls.size();
  for (uint32_t node = tree.size(); node-- > 0;) {
    if (tree.is_leaf(node)) continue;
    std::vector<Link> heap;
    for (const uint32_t child : tree.children(node)) {
      if (tree.is_leaf(child)) continue;
      if (heaps.back().size() > heap.size()) heap.swap(heaps.back());
      for (const Link& link : heaps.back()) {
        heap.push_back(link);
        std::push_heap(heap.begin(), heap.end());
      }
      heaps.pop_back();
    }
    Link own{falls[--split], tree.children(node).size() - 1.0};
    while (!heap.empty() && own < heap.front()) {
      own = {own.fall + heap.front().fall, own.leaves + heap.front().leaves};
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    alphas[node] = own.alpha();
    heap.push_back(own);
    std::push_heap(heap.begin(), heap.end());
    heaps.push_back(std::move(heap));
  }
  for (uint32_t node = 1; node < tree.size(); ++node) {
    alphas[node] = std::min(alphas[node], alphas[tree.parent(node)]);
  }
  return alphas;
}

void AppendLeaf(const TreeIndex& tree, uint32_t node, std::vector<uint64_t>& sums, v1::Tree& out) {
  out.add_children(0);
  out.add_rows(tree.rows(node));
  if (sums.empty()) {
    out.add_weight(tree.units(node));
    out.add_mean(tree.mean(node));
    return;
  }
  const int first = out.classes_size();
  const TreeIndex::ClassEntries entries = tree.class_entries(node);
  for (size_t i = 0; i < entries.classes.size(); ++i) {
    if (entries.units[i] == 0) continue;
    if (sums[entries.classes[i]] == 0) out.add_classes(entries.classes[i]);
    sums[entries.classes[i]] += entries.units[i];
  }
  std::sort(out.mutable_classes()->begin() + first, out.mutable_classes()->end());
  out.add_class_count(out.classes_size() - first);
  for (int i = first; i < out.classes_size(); ++i) {
    out.add_weight(std::exchange(sums[out.classes(i)], 0));
  }
}

void AppendSplit(const TreeIndex& tree, uint32_t node, v1::Tree& out) {
  out.add_children(tree.children(node).size());
  out.add_column(tree.column(node));
  out.add_larger_child(tree.larger_branch(node));
  out.add_missing_child(tree.saw_missing(node) ? tree.missing_branch(node) + 1 : 0);
  if (tree.spec(node).type() == v1::COLUMN_TYPE_NUMBER) {
    out.add_threshold(tree.threshold(node));
  } else if (tree.spec(node).type() != v1::COLUMN_TYPE_CATEGORY) {
    out.add_integer_threshold(tree.integer_threshold(node));
  } else {
    for (uint32_t branch = 0; branch < tree.children(node).size(); ++branch) {
      const std::span<const uint32_t> levels = tree.levels(node, branch);
      out.add_level_count(levels.size());
      out.mutable_levels()->Add(levels.begin(), levels.end());
    }
  }
}

// The training rows as the leaves recall them.
std::vector<LeafRow> TrainingRows(const TreeIndex& tree) {
  std::vector<LeafRow> rows;
  rows.reserve(tree.tree().weight_size());
  for (uint32_t node = 0; node < tree.size(); ++node) {
    if (!tree.is_leaf(node)) continue;
    if (ClassCount(tree.schema()) == 0) {
      rows.push_back({node, tree.mean(node), 1.0 * tree.units(node)});
      continue;
    }
    const TreeIndex::ClassEntries entries = tree.class_entries(node);
    for (size_t i = 0; i < entries.classes.size(); ++i) {
      rows.push_back({node, 1.0 * entries.classes[i], 1.0 * entries.units[i]});
    }
  }
  return rows;
}

// A tree that loses its splits one at a time, with its size and scores.
class ShrinkingTree {
 public:
  ShrinkingTree(const TreeIndex& tree, const PruningInput& input)
      : tree_(tree),
        scale_(MeanScale(tree.tree())),
        nodes_(tree.size()),
        leaves_(tree.leaf_count()),
        validation_(CutScore::Create(tree, input.metric, input.validation)) {
    const std::vector<LeafRow> rows = TrainingRows(tree);
    training_ = CutScore::Create(tree, input.metric, rows);
    if (input.training_targets.weight == 0) return;
    Moments between;
    for (const LeafRow& row : rows) between.Add({row.weight, row.target * scale_});
    const double variance = input.training_targets.squares / input.training_targets.weight;
    within_leaves_ = variance - between.squares / between.weight;
    if (within_leaves_ < kRounding * variance) within_leaves_ = 0;
  }

  // Requires that its children are leaves by now.
  void Cut(uint32_t split) {
    const std::span<const uint32_t> children = tree_.children(split);
    training_->Swap(children, {&split, 1});
    validation_->Swap(children, {&split, 1});
    nodes_ -= children.size();
    leaves_ -= children.size() - 1;
  }

  v1::TreeSize Size() const {
    v1::TreeSize size;
    size.set_nodes(nodes_);
    size.set_leaves(leaves_);
    if (const auto score = validation_->score()) size.set_validation_score(*score);
    if (const auto score = training_->score()) {
      const double scaled = *score * scale_;
      size.set_training_score(
          within_leaves_ > 0 ? std::sqrt(scaled * scaled + within_leaves_) / scale_ : *score);
    }
    return size;
  }

 private:
  const TreeIndex& tree_;
  const double scale_;
  uint32_t nodes_, leaves_;
  std::unique_ptr<CutScore> validation_, training_;
  // Regression: the training targets' variance about their leaves' means, scaled.
  double within_leaves_ = 0;
};

// Bottom up, makes a leaf of each subtree whose loss does not lower the score.
std::vector<bool> CutByReducedError(const TreeIndex& tree, const PruningInput& input) {
  const auto score = CutScore::Create(tree, input.metric, input.validation);
  std::vector<bool> cut(tree.size());
  // Of the subtrees passed so far, descending, so those below a node are at the back.
  std::vector<uint32_t> leaves;
  for (uint32_t node = tree.size(); node-- > 0;) {
    const auto below = std::ranges::lower_bound(leaves, tree.end(node) - 1, std::greater());
    if (!tree.is_leaf(node) && score->Swap({below, leaves.end()}, {&node, 1})) {
      score->Swap({&node, 1}, {below, leaves.end()});
      continue;
    }
    cut[node] = !tree.is_leaf(node);
    leaves.erase(below, leaves.end());
    leaves.push_back(node);
  }
  for (uint32_t node = 1; node < tree.size(); ++node) {
    if (cut[tree.parent(node)] && !tree.is_leaf(node)) cut[node] = true;
  }
  return cut;
}

// How many of the path's steps to take. `sizes` has the tree before any, and after each.
size_t ChooseSteps(const std::vector<v1::TreeSize>& sizes, const PruningInput& input) {
  const double sign =
      input.metric == v1::METRIC_ACCURACY || input.metric == v1::METRIC_AUC ? 1 : -1;
  size_t steps = 0;
  double best = -std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < sizes.size(); ++i) {
    const double score = sign * sizes[i].validation_score();
    best = std::max(best, score);
    if (input.alpha ? sizes[i].alpha() <= *input.alpha * (1 + kRounding)
                    : score >= best - kRounding * std::abs(best)) {
      steps = i;
    }
  }
  return steps;
}

void RecordCurve(const std::vector<v1::TreeSize>& sizes, v1::PruningReport& report) {
  uint32_t last = std::numeric_limits<uint32_t>::max();
  for (const v1::TreeSize& size : sizes) {
    if (last - size.leaves() >= size.leaves() / kCurveDetail ||
        size.nodes() == report.kept().nodes()) {
      *report.add_curve() = size;
      last = size.leaves();
    }
  }
}

}  // namespace

std::vector<PathStep> CostComplexityPath(const TreeIndex& tree, v1::Criterion criterion) {
  const ImpurityFalls falls = FallsInImpurity(tree.schema(), tree.tree(), criterion);
  const std::vector<double> alphas = SplitAlphas(tree, falls.falls);
  std::vector<std::pair<double, uint32_t>> order;
  order.reserve(falls.falls.size());
  for (uint32_t node = 0; node < tree.size(); ++node) {
    if (!tree.is_leaf(node)) order.emplace_back(alphas[node], node);
  }
  std::ranges::sort(order);
  std::vector<PathStep> path;
  double step_alpha = -1;
  for (const auto& [alpha, node] : order) {
    if (alpha > step_alpha * (1 + kRounding)) {
      step_alpha = alpha;
      path.push_back({.alpha = alpha > 0 ? alpha * falls.unit : 0});
    }
    path.back().splits.push_back(node);
  }
  for (PathStep& step : path) std::ranges::sort(step.splits, std::greater());
  return path;
}

v1::Tree CutTree(const TreeIndex& tree, const std::vector<bool>& cut) {
  v1::Tree out;
  out.set_weight_unit(tree.tree().weight_unit());
  std::vector<uint64_t> sums(ClassCount(tree.schema()));
  for (uint32_t node = 0; node < tree.size();) {
    if (tree.is_leaf(node) || cut[node]) {
      AppendLeaf(tree, node, sums, out);
      node = tree.end(node);
    } else {
      AppendSplit(tree, node++, out);
    }
  }
  return out;
}

PrunedTree PruneTree(const TreeIndex& tree, PruningInput input) {
  std::ranges::stable_sort(input.validation, {}, &LeafRow::leaf);
  const std::vector<PathStep> path = CostComplexityPath(tree, input.criterion);
  ShrinkingTree shrinking(tree, input);
  std::vector<v1::TreeSize> sizes = {shrinking.Size()};
  sizes.back().set_alpha(0);
  for (const PathStep& step : path) {
    for (const uint32_t split : step.splits) shrinking.Cut(split);
    sizes.push_back(shrinking.Size());
    sizes.back().set_alpha(step.alpha);
  }

  PrunedTree pruned;
  v1::PruningReport& report = pruned.report;
  report.set_method(input.method);
  report.set_metric(input.metric);
  report.set_validation_rows(input.validation.size());
  *report.mutable_grown() = *report.mutable_kept() = sizes.front();
  std::vector<bool> cut(tree.size());
  if (input.method == v1::PRUNING_COST_COMPLEXITY) {
    const size_t steps = ChooseSteps(sizes, input);
    for (const PathStep& step : std::span(path).first(steps)) {
      for (const uint32_t split : step.splits) cut[split] = true;
    }
    *report.mutable_kept() = sizes[steps];
  } else if (input.method == v1::PRUNING_REDUCED_ERROR) {
    cut = CutByReducedError(tree, input);
    ShrinkingTree kept(tree, input);
    for (uint32_t node = tree.size(); node-- > 0;) {
      if (cut[node]) kept.Cut(node);
    }
    *report.mutable_kept() = kept.Size();
  }
  RecordCurve(sizes, report);
  if (report.kept().nodes() < tree.size()) pruned.tree = CutTree(tree, cut);
  return pruned;
}

}  // namespace hornbeam
