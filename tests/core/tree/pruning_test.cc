#include "core/tree/pruning.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "gtest/gtest.h"
#include "tests/core/tree/random_growth.h"

namespace hornbeam {
namespace {

using Cuts = std::vector<bool>;

// A random tree, with validation rows whose targets are partly shuffled, and slow ways to judge it.
class Case {
 public:
  explicit Case(uint64_t seed)
      : growth_(seed), stored_(growth_.Grow().tree()), tree(growth_.schema(), stored_) {
    Random random(seed);
    const Column& target = growth_.columns[growth_.table->target_column()];
    for (int i = 0; i < 60; ++i) {
      const size_t row = random.Below(target.size());
      const size_t labelled = random.Below(3) == 0 ? random.Below(target.size()) : row;
      rows.push_back({tree.LeafOf(growth_.features(), row), target.number(labelled),
                      seed % 2 == 0 ? 1 : 0.1 + random.Uniform()});
    }
    for (uint32_t node = 0; node < tree.size(); ++node) votes_.push_back(tree.Vote(node));
  }

  v1::Criterion criterion() const { return growth_.recipe.options().criterion(); }
  std::span<const Column> features() const { return growth_.features(); }

  std::vector<v1::Metric> Metrics() const {
    if (ClassCount(tree.schema()) == 0) return {v1::METRIC_RMSE};
    if (std::isnan(Auc(Cuts(tree.size())))) return {v1::METRIC_ACCURACY, v1::METRIC_LOG_LOSS};
    return {v1::METRIC_ACCURACY, v1::METRIC_LOG_LOSS, v1::METRIC_AUC};
  }

  // The topmost cut node above `node`, or itself.
  uint32_t Tip(uint32_t node, const Cuts& cut) const {
    uint32_t tip = node;
    while (node > 0) {
      node = tree.parent(node);
      if (cut[node]) tip = node;
    }
    return tip;
  }

  std::vector<uint32_t> Leaves(uint32_t top, const Cuts& cut) const {
    std::vector<uint32_t> leaves;
    for (uint32_t node = top; node < tree.end(top);) {
      const bool leaf = tree.is_leaf(node) || cut[node];
      if (leaf) leaves.push_back(node);
      node = leaf ? tree.end(node) : node + 1;
    }
    return leaves;
  }

  // Impurity times the share of the weight; for regression, less the part within the grown leaves.
  double Cost(uint32_t node) const {
    double cost = 0;
    if (ClassCount(tree.schema()) == 0) {
      for (const uint32_t leaf : Leaves(node, Cuts(tree.size()))) {
        cost += tree.weight(leaf) * std::pow(tree.mean(leaf) - tree.mean(node), 2);
      }
      return cost / tree.weight(0);
    }
    for (const double p : votes_[node]) {
      if (p > 0) cost += criterion() == v1::CRITERION_GINI ? p * (1 - p) : -p * std::log2(p);
    }
    return cost * tree.weight(node) / tree.weight(0);
  }

  double Score(v1::Metric metric, const Cuts& cut) const {
    if (metric == v1::METRIC_AUC) return Auc(cut);
    double sum = 0, weight = 0;
    for (const LeafRow& row : rows) {
      const std::vector<double>& vote = votes_[Tip(row.leaf, cut)];
      weight += row.weight;
      sum += row.weight * (metric == v1::METRIC_RMSE ? std::pow(vote[0] - row.target, 2)
                           : metric == v1::METRIC_ACCURACY
                               ? WinningClass(vote) == row.target
                               : -std::log(std::max(vote[row.target], 1e-15)));
    }
    return metric == v1::METRIC_RMSE ? std::sqrt(sum / weight) : sum / weight;
  }

 private:
  double Auc(const Cuts& cut) const {
    std::vector<uint32_t> tips;
    tips.reserve(rows.size());
    for (const LeafRow& row : rows) tips.push_back(Tip(row.leaf, cut));
    std::vector<double> right(ClassCount(tree.schema())), pairs(right.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const int label = rows[i].target;
      for (size_t j = 0; j < rows.size(); ++j) {
        if (rows[j].target == label) continue;
        const double a = votes_[tips[i]][label], b = votes_[tips[j]][label];
        pairs[label] += rows[i].weight * rows[j].weight;
        right[label] += rows[i].weight * rows[j].weight * (a > b ? 1 : a == b ? 0.5 : 0);
      }
    }
    double sum = 0, count = 0;
    for (size_t label = 0; label < pairs.size(); ++label) {
      sum += pairs[label] > 0 ? right[label] / pairs[label] : 0;
      count += pairs[label] > 0;
    }
    return sum / count;
  }

  const RandomGrowth growth_;
  const v1::Tree stored_;
  std::vector<std::vector<double>> votes_;

 public:
  const TreeIndex tree;
  std::vector<LeafRow> rows;
};

double Sign(v1::Metric metric) {
  return metric == v1::METRIC_ACCURACY || metric == v1::METRIC_AUC ? 1 : -1;
}

// Breiman's way: find the weakest links, cut them, and start again.
std::vector<std::pair<double, Cuts>> WeakestLinkPath(const Case& test) {
  const TreeIndex& tree = test.tree;
  std::vector<double> costs;
  costs.reserve(tree.size());
  for (uint32_t node = 0; node < tree.size(); ++node) costs.push_back(test.Cost(node));
  std::vector<std::pair<double, Cuts>> path = {{0, Cuts(tree.size())}};
  for (Cuts cut(tree.size()); !tree.is_leaf(0) && !cut[0];) {
    std::vector<double> alphas(tree.size(), std::numeric_limits<double>::infinity());
    for (uint32_t node = 0; node < tree.size(); ++node) {
      if (tree.is_leaf(node) || cut[node] || test.Tip(node, cut) != node) continue;
      const std::vector<uint32_t> leaves = test.Leaves(node, cut);
      double fall = costs[node];
      for (const uint32_t leaf : leaves) fall -= costs[leaf];
      alphas[node] = fall / (leaves.size() - 1);
    }
    const double weakest = std::ranges::min(alphas);
    for (uint32_t node = 0; node < tree.size(); ++node) {
      if (alphas[node] <= weakest * (1 + 1e-10) + 1e-14) cut[node] = true;
    }
    path.emplace_back(weakest, cut);
  }
  return path;
}

TEST(Pruning, ThePathAndItsScoresEqualASlowOracle) {
  size_t steps = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const Case test(seed);
    if (test.tree.leaf_count() > 250) continue;
    const auto expected = WeakestLinkPath(test);
    steps += expected.size();
    for (const v1::Metric metric : test.Metrics()) {
      const v1::PruningReport report =
          PruneTree(test.tree,
                    {v1::PRUNING_COST_COMPLEXITY, {}, test.criterion(), metric, test.rows})
              .report;
      ASSERT_EQ(report.curve_size(), expected.size());
      double best = -std::numeric_limits<double>::infinity();
      size_t best_leaves = 0;
      for (size_t i = 0; i < expected.size(); ++i) {
        const auto& [alpha, cut] = expected[i];
        const double score = test.Score(metric, cut);
        EXPECT_NEAR(report.curve(i).alpha(), alpha, 1e-9);
        EXPECT_EQ(report.curve(i).leaves(), test.Leaves(0, cut).size());
        EXPECT_NEAR(report.curve(i).validation_score(), score, 1e-9);
        best = std::max(best, Sign(metric) * score);
        if (Sign(metric) * score > best - 1e-12) best_leaves = test.Leaves(0, cut).size();
      }
      EXPECT_EQ(report.kept().leaves(), best_leaves);
    }
  }
  EXPECT_GT(steps, 1000);
}

TEST(Pruning, AGivenAlphaKeepsItsTreeOfThePath) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const Case test(seed);
    if (test.tree.leaf_count() < 3 || test.tree.leaf_count() > 250) continue;
    const auto path = WeakestLinkPath(test);
    const auto& [alpha, cut] = path[(path.size() + 1) / 2];
    const PrunedTree pruned = PruneTree(test.tree, {v1::PRUNING_COST_COMPLEXITY, alpha + 1e-11,
                                                    test.criterion(), test.Metrics()[0]});
    ASSERT_TRUE(pruned.tree);
    ASSERT_EQ(ValidateTree(test.tree.schema(), *pruned.tree), absl::OkStatus());
    const TreeIndex kept(test.tree.schema(), *pruned.tree);
    EXPECT_EQ(kept.leaf_count(), test.Leaves(0, cut).size());
    for (size_t row = 0; row < test.features().front().size(); ++row) {
      const uint32_t tip = test.Tip(test.tree.LeafOf(test.features(), row), cut);
      const uint32_t leaf = kept.LeafOf(test.features(), row);
      ASSERT_EQ(kept.Vote(leaf), test.tree.Vote(tip));
      ASSERT_EQ(kept.rows(leaf), test.tree.rows(tip));
    }
  }
}

TEST(Pruning, ReducedErrorEqualsScoringTheWholeTreeAtEachNode) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Case test(seed);
    for (const v1::Metric metric : test.Metrics()) {
      Cuts cut(test.tree.size());
      for (uint32_t node = test.tree.size(); node-- > 0;) {
        if (test.tree.is_leaf(node)) continue;
        const double before = test.Score(metric, cut);
        cut[node] = true;
        cut[node] = Sign(metric) * (test.Score(metric, cut) - before) > -1e-13;
      }
      const PrunedTree pruned = PruneTree(
          test.tree, {v1::PRUNING_REDUCED_ERROR, {}, test.criterion(), metric, test.rows});
      EXPECT_EQ(pruned.tree.value_or(test.tree.tree()).SerializeAsString(),
                CutTree(test.tree, cut).SerializeAsString());
      EXPECT_EQ(pruned.report.kept().leaves(), test.Leaves(0, cut).size());
      EXPECT_NEAR(pruned.report.kept().validation_score(), test.Score(metric, cut), 1e-9);
    }
  }
}

TEST(Importances, AreEachColumnsShareOfTheFallInImpurity) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Case test(seed);
    const TreeIndex& tree = test.tree;
    std::vector<double> falls(test.features().size());
    for (uint32_t node = 0; node < tree.size(); ++node) {
      if (!tree.is_leaf(node)) falls[tree.column(node)] += test.Cost(node);
      if (node > 0) falls[tree.column(tree.parent(node))] -= test.Cost(node);
    }
    const double total = std::accumulate(falls.begin(), falls.end(), 0.0);
    const std::vector<double> shares =
        ImpurityImportances(tree.schema(), std::array{&tree.tree()}, test.criterion());
    for (size_t column = 0; column < falls.size(); ++column) {
      EXPECT_NEAR(shares[column], total > 1e-12 ? falls[column] / total : 0, 1e-9);
    }
  }
}

}  // namespace
}  // namespace hornbeam
