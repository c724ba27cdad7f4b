#include "core/model/hybrid_gate.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// How much more error than another's still counts as the same.
struct Margin {
  double error_rate;
  double rmse_ratio;
};
// What the whole hybrid may give up so that rules decide more rows.
constexpr Margin kHybridMargin = {0.001, 1.0025};
// How far one leaf may trail the network on its own rows.
constexpr Margin kLeafMargin = {0.03, 1.1};
// Bounds are one-sided at 95%.
constexpr double kZ = 1.645;

// Squared misses times weight. The squares of large doubles need the wider exponent.
struct Tally {
  int64_t rows = 0;
  long double weight = 0;
  long double tree = 0;
  long double network = 0;

  void Add(const Tally& other) {
    rows += other.rows;
    weight += other.weight;
    tree += other.tree;
    network += other.network;
  }
};

class GateChooser {
 public:
  GateChooser(const TreeIndex& tree, std::span<const GateRow> rows)
      : classifies_(ClassCount(tree.schema()) > 0), leaves_(tree.leaf_count()) {
    for (const GateRow& row : rows) {
      const long double weight = row.weight;
      const Tally one = {1, weight, weight * row.tree_miss * row.tree_miss,
                         weight * row.network_miss * row.network_miss};
      leaves_[tree.leaves_before(row.leaf)].Add(one);
      all_.Add(one);
    }
  }

  v1::HybridGate Choose() const {
    v1::HybridGate gate;
    for (const Tally& leaf : leaves_) {
      v1::GateLeaf& out = *gate.add_leaves();
      out.set_validation_rows(leaf.rows);
      if (leaf.rows == 0) continue;
      out.set_tree_score(Score(leaf.tree, leaf.weight));
      out.set_network_score(Score(leaf.network, leaf.weight));
    }
    for (const uint32_t leaf : LeavesInsideBoundary()) {
      const Tally& own = leaves_[leaf];
      gate.mutable_leaves(leaf)->set_decides(
          Within(kLeafMargin, own.tree, own.network, own.weight));
    }
    if (all_.rows > 0) Summarize(gate);
    return gate;
  }

 private:
  double Score(long double misses, long double weight) const {
    return classifies_ ? 1 - misses / weight : std::sqrt(misses / weight);
  }

  bool Within(const Margin& margin, long double misses, long double than,
              long double weight) const {
    return misses <= (classifies_ ? than + margin.error_rate * weight
                                  : than * margin.rmse_ratio * margin.rmse_ratio);
  }

  // The most error that the leaf's rows leave likely: Wilson's bound on an error rate, or the
  // normal bound on a mean square.
  long double ErrorBound(const Tally& leaf) const {
    const long double error = leaf.tree / leaf.weight, n = leaf.rows;
    if (!classifies_) return error * (1 + kZ * std::sqrt(2 / n));
    const long double spread = kZ * std::sqrt(error * (1 - error) / n + kZ * kZ / (4 * n * n));
    return (error + kZ * kZ / (2 * n) + spread) / (1 + kZ * kZ / n);
  }

  std::vector<uint32_t> LeavesInsideBoundary() const {
    std::vector<uint32_t> order;
    for (uint32_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (leaves_[leaf].rows >= kFewestGateRows) order.push_back(leaf);
    }
    std::ranges::stable_sort(order, {}, [&](uint32_t leaf) { return ErrorBound(leaves_[leaf]); });
    long double misses = all_.network, fewest = misses;
    size_t inside = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      misses += leaves_[order[i]].tree - leaves_[order[i]].network;
      fewest = std::min(fewest, misses);
      if (misses == fewest || Within(kHybridMargin, misses, fewest, all_.weight)) inside = i + 1;
    }
    order.resize(inside);
    return order;
  }

  void Summarize(v1::HybridGate& gate) const {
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

  const bool classifies_;
  std::vector<Tally> leaves_;
  Tally all_;
};

}  // namespace

v1::HybridGate ChooseGate(const TreeIndex& tree, std::span<const GateRow> rows) {
  return GateChooser(tree, rows).Choose();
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
