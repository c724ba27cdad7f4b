#include "core/model/hybrid_gate.h"

#include <algorithm>
#include <cmath>

#include "core/table/table.h"
#include "core/tree/tree_importance.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// How much worse than another a score may be and still count as the same.
struct Margin {
  double accuracy;
  double rmse_ratio;

  bool Allows(bool classifies, double score, double than) const {
    return classifies ? score >= than - accuracy : score <= than * rmse_ratio;
  }
};
// What the whole hybrid may give up so that rules decide more rows.
constexpr Margin kBoundaryMargin = {0.001, 1.0025};
// What it may give up so that its rules are shorter.
constexpr Margin kDepthMargin = {0.005, 1.01};
// How far one leaf may trail the network on its own rows.
constexpr Margin kLeafMargin = {0.03, 1.1};
// Bounds are one-sided at 95%.
constexpr double kZ = 1.645;

}  // namespace

void GateChooser::Tally::Add(const Tally& other) {
  rows += other.rows;
  weight += other.weight;
  tree += other.tree;
  network += other.network;
}

GateChooser::GateChooser(const TreeIndex& tree)
    : tree_(tree),
      classifies_(ClassCount(tree.schema()) > 0),
      scale_(MeanScale(tree.tree())),
      leaves_(tree.leaf_count()) {}

void GateChooser::Add(const GateRow& row) {
  const double tree = row.tree_miss * scale_, network = row.network_miss * scale_;
  const Tally one = {1, row.weight, row.weight * tree * tree, row.weight * network * network};
  leaves_[tree_.leaves_before(row.leaf)].Add(one);
  all_.Add(one);
}

v1::HybridGate GateChooser::Choose() const {
  v1::HybridGate gate;
  for (const Tally& leaf : leaves_) {
    v1::GateLeaf& out = *gate.add_leaves();
    out.set_validation_rows(leaf.rows);
    if (leaf.rows == 0) continue;
    out.set_tree_score(Score(leaf.tree, leaf.weight));
    out.set_network_score(Score(leaf.network, leaf.weight));
  }
  for (const uint32_t inside : LeavesInsideBoundary()) {
    v1::GateLeaf& leaf = *gate.mutable_leaves(inside);
    leaf.set_decides(kLeafMargin.Allows(classifies_, leaf.tree_score(), leaf.network_score()));
  }
  if (all_.rows > 0) Summarize(gate);
  return gate;
}

double GateChooser::Score(double misses, double weight) const {
  const double mean = std::max(misses, 0.0) / weight;
  return classifies_ ? 1 - mean : std::sqrt(mean) / scale_;
}

// The most error that the leaf's rows leave likely: Wilson's bound on an error rate, or the normal
// bound on a mean square.
double GateChooser::ErrorBound(const Tally& leaf) const {
  const double error = leaf.tree / leaf.weight, n = leaf.rows;
  if (!classifies_) return error * (1 + kZ * std::sqrt(2 / n));
  const double spread = kZ * std::sqrt(error * (1 - error) / n + kZ * kZ / (4 * n * n));
  return (error + kZ * kZ / (2 * n) + spread) / (1 + kZ * kZ / n);
}

std::vector<uint32_t> GateChooser::LeavesInsideBoundary() const {
  std::vector<uint32_t> order;
  for (uint32_t leaf = 0; leaf < leaves_.size(); ++leaf) {
    if (leaves_[leaf].rows >= kFewestGateRows) order.push_back(leaf);
  }
  std::ranges::stable_sort(order, {}, [&](uint32_t leaf) { return ErrorBound(leaves_[leaf]); });
  double misses = all_.network, fewest = misses;
  size_t inside = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    misses += leaves_[order[i]].tree - leaves_[order[i]].network;
    fewest = std::min(fewest, misses);
    if (kBoundaryMargin.Allows(classifies_, Score(misses, all_.weight),
                               Score(fewest, all_.weight))) {
      inside = i + 1;
    }
  }
  order.resize(inside);
  return order;
}

void GateChooser::Summarize(v1::HybridGate& gate) const {
  Tally by_rule, by_network;
  for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
    (gate.leaves(leaf).decides() ? by_rule : by_network).Add(leaves_[leaf]);
  }
  gate.set_validation_rows(all_.rows);
  gate.set_rule_share(by_rule.weight / (by_rule.weight + by_network.weight));
  gate.set_tree_score(Score(all_.tree, all_.weight));
  gate.set_network_score(Score(all_.network, all_.weight));
  gate.set_hybrid_score(Score(by_rule.tree + by_network.network, all_.weight));
  if (by_rule.rows > 0) gate.set_tree_score_on_its_rows(Score(by_rule.tree, by_rule.weight));
  if (by_network.rows > 0) {
    gate.set_network_score_on_its_rows(Score(by_network.network, by_network.weight));
  }
}

size_t FirstGoodEnough(std::span<const v1::HybridGate> gates, bool classifies) {
  for (size_t at = 0; at < gates.size(); ++at) {
    const auto matched = [&](const v1::HybridGate& other) {
      return kDepthMargin.Allows(classifies, gates[at].hybrid_score(), other.tree_score());
    };
    if (std::ranges::all_of(gates.subspan(at + 1), matched)) return at;
  }
  return 0;
}

absl::Status ValidateGate(const v1::Tree& tree, const v1::HybridGate& gate) {
  if (gate.leaves_size() == tree.rows_size()) return absl::OkStatus();
  return BadInput("malformed hybrid: its gate does not match its tree");
}

void ApplyGate(const TreeIndex& tree, const v1::HybridGate& gate, std::span<const Column> features,
               std::span<double> votes) {
  const size_t width = std::max(ClassCount(tree.schema()), 1);
  const std::vector<uint32_t> leaves = tree.LeavesOf(features, votes.size() / width);
  for (size_t row = 0; row < leaves.size(); ++row) {
    if (gate.leaves(tree.leaves_before(leaves[row])).decides()) {
      std::ranges::copy(tree.Vote(leaves[row]), &votes[row * width]);
    }
  }
}

}  // namespace hornbeam
