#include "core/tree/tree_shap.h"

#include <bit>
#include <numeric>

#include "core/tree/tree_index.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "tests/core/tree/random_growth.h"

namespace hornbeam {
namespace {

// The vote for `label` when only the columns in `known` are: the rest go every way, by weight.
double ExpectedVote(const TreeIndex& tree, std::span<const Column> features, size_t row, int label,
                    uint32_t known) {
  std::vector<double> reach(tree.size());
  reach[0] = 1;
  double vote = 0;
  for (uint32_t node = 0; node < tree.size(); ++node) {
    if (reach[node] == 0) continue;
    if (tree.is_leaf(node)) vote += reach[node] * tree.Vote(node)[label];
    for (const uint32_t child : tree.children(node)) {
      const uint32_t column = tree.column(node);
      const bool taken = tree.TurnAt(node, features[column], row).branch == tree.branch(child);
      reach[child] =
          reach[node] * (known >> column & 1 ? taken : tree.weight(child) / tree.weight(node));
    }
  }
  return vote;
}

// Shapley's own formula, over every subset of the columns.
std::vector<double> BruteForce(const TreeIndex& tree, std::span<const Column> features, size_t row,
                               int label) {
  const int count = features.size();
  std::vector<double> votes(1 << count), values(count);
  for (uint32_t known = 0; known < votes.size(); ++known) {
    votes[known] = ExpectedVote(tree, features, row, label, known);
  }
  for (int column = 0; column < count; ++column) {
    for (uint32_t known = 0; known < votes.size(); ++known) {
      if (known >> column & 1) continue;
      const int size = std::popcount(known);
      values[column] += std::tgamma(size + 1) * std::tgamma(count - size) / std::tgamma(count + 1) *
                        (votes[known | 1 << column] - votes[known]);
    }
  }
  return values;
}

void ExpectShapleyValues(const v1::Schema& schema, std::span<const v1::Tree* const> trees,
                         std::span<const Column> features, Random& random) {
  const size_t rows = features.front().size();
  std::vector<int> labels(rows);
  for (int& label : labels) label = random.Below(std::max(ClassCount(schema), 1));
  const ShapValues values = TreeShap(schema, trees, features, labels, [] {});
  for (int pick = 0; pick < 4; ++pick) {
    const size_t row = random.Below(rows);
    std::vector<double> expected(features.size());
    double baseline = 0;
    for (const v1::Tree* stored : trees) {
      const TreeIndex tree(schema, *stored);
      const std::vector<double> one = BruteForce(tree, features, row, labels[row]);
      for (size_t i = 0; i < one.size(); ++i) expected[i] += one[i] / trees.size();
      baseline += ExpectedVote(tree, features, row, labels[row], 0) / trees.size();
    }
    EXPECT_NEAR(values.baseline[labels[row]], baseline, 1e-9);
    for (size_t i = 0; i < features.size(); ++i) {
      EXPECT_NEAR(values.contributions[row * features.size() + i], expected[i], 1e-10);
    }
  }
}

TEST(TreeShap, EqualsBruteForceOnEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (uint64_t seed = 0; seed < 60; ++seed) {
      SCOPED_TRACE(testing::Message() << hwy::TargetName(target) << ", seed " << seed);
      RandomGrowth growth(seed);
      const v1::Tree first = growth.Grow().tree();
      growth.recipe.mutable_options()->set_max_depth(2);
      const v1::Tree second = growth.Grow().tree();
      Random random(seed);
      ExpectShapleyValues(growth.schema(), std::array{&first, &second}, growth.features(), random);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

// A chain whose split i sends values of column i % `columns` up to i to a leaf.
struct Chain {
  Chain(int columns, int splits, size_t rows, Random& random) {
    schema.mutable_target()->set_type(v1::COLUMN_TYPE_NUMBER);
    for (int column = 0; column < columns; ++column) {
      schema.add_features()->set_type(v1::COLUMN_TYPE_NUMBER);
      std::vector<double> values(rows);
      for (double& value : values) value = random.Below(3 * splits);
      features.push_back(Column::Of(values));
    }
    tree.set_weight_unit(1);
    for (int split = 0; split <= splits; ++split) {
      if (split < splits) {
        tree.add_children(2);
        tree.add_column(split % columns);
        tree.add_larger_child(1);
        tree.add_missing_child(0);
        tree.add_threshold(split);
      }
      tree.add_children(0);
      tree.add_rows(1);
      tree.add_weight(1 + random.Below(1000));
      tree.add_mean(random.Uniform());
    }
  }

  v1::Schema schema;
  v1::Tree tree;
  std::vector<Column> features;
};

TEST(TreeShap, EqualsBruteForceWithManyColumnsOnAPath) {
  for (const int columns : {11, 12}) {
    Random random(columns);
    const Chain chain(columns, 30, 70, random);
    ExpectShapleyValues(chain.schema, std::array{&chain.tree}, chain.features, random);
  }
}

TEST(TreeShap, SumsToTheVoteOfAVeryDeepTree) {
  for (const auto& [columns, splits] : {std::pair(1, 20'000), {9, 20'000}, {300, 600}}) {
    Random random(columns);
    const Chain chain(columns, splits, 70, random);
    const TreeIndex tree(chain.schema, chain.tree);
    const ShapValues values = TreeShap(chain.schema, std::array{&chain.tree}, chain.features,
                                       std::vector<int>(70), [] {});
    for (size_t row = 0; row < 70; ++row) {
      const auto first = values.contributions.begin() + row * columns;
      EXPECT_NEAR(std::accumulate(first, first + columns, values.baseline[0]),
                  tree.mean(tree.LeafOf(chain.features, row)), 1e-9);
    }
  }
}

}  // namespace
}  // namespace hornbeam
