// What must hold of whole trees, and of the fast code that walks them.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/tree/forest_predictor.h"
#include "core/tree/out_of_bag.h"
#include "core/tree/tree_index.h"
#include "tests/core/tree/random_growth.h"

namespace hornbeam {
namespace {

TEST(Growth, GivesTheSameBytesOnEveryInstructionSet) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  const int64_t supported = hwy::SupportedTargets();
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const RandomGrowth growth(seed);
    const std::string expected = growth.Grow().SerializeAsString();
    for (const int64_t target : targets) {
      // This one and all that are worse, so that whichever was built is used.
      hwy::SetSupportedTargetsForTest(supported & ~(target - 1));
      EXPECT_TRUE(growth.Grow().SerializeAsString() == expected)
          << "seed " << seed << " on " << hwy::TargetName(target);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Growth, BestFirstKeepsToItsLimitAndWithRoomGivesTheFullTree) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomGrowth growth(seed);
    const v1::GrownTree full = growth.Grow();
    growth.recipe.mutable_options()->set_max_leaves(100'000);
    EXPECT_TRUE(growth.Grow().SerializeAsString() == full.SerializeAsString()) << seed;
    growth.recipe.mutable_options()->set_max_leaves(6);
    const int leaves = growth.Grow().tree().rows_size();
    EXPECT_LE(leaves, 6) << seed;
    if (!growth.recipe.options().multiway()) {
      EXPECT_EQ(leaves, std::min(6, full.tree().rows_size())) << seed;
    }
  }
}

// Best-first growth has no twigs.
TEST(Growth, TwigsChangeNothing) {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    RandomGrowth growth(seed);
    growth.recipe.set_in_forest(seed % 4 != 0);
    growth.recipe.set_max_features(1 + seed % growth.table->feature_count());
    growth.recipe.mutable_options()->set_multiway(false);
    growth.recipe.mutable_options()->clear_max_depth();
    // Thirds tie only to within rounding, and an outlier makes the rest of the targets coarse.
    for (double& value : growth.targets->values) value /= 3;
    if (seed % 3 == 0 && growth.targets->classes == 0) growth.targets->values[0] = 1e18;
    // Too heavy for a weight and a sum to share a word.
    for (double& weight : growth.targets->rows.weights) weight *= seed % 2 == 0 ? 1.1 : 8;
    const std::string quick = growth.Grow().SerializeAsString();
    growth.recipe.mutable_options()->set_max_leaves(100'000);
    EXPECT_TRUE(growth.Grow().SerializeAsString() == quick) << seed;
  }
}

// Counting draws turns off the shortcuts that merge samples and skip hopeless thresholds. Weights,
// even of 1, make it necessary once leaves have a least size.
void ExpectTheSameWithoutShortcuts(RandomGrowth& growth, int depth) {
  growth.recipe.mutable_options()->set_min_samples_leaf(2);
  growth.recipe.mutable_options()->set_max_depth(depth);
  growth.targets->rows.weights.clear();
  const v1::Tree quick = growth.Grow().tree();
  growth.targets->rows.weights.assign(growth.table->rows(), 1);
  EXPECT_TRUE(growth.Grow().tree().SerializeAsString() == quick.SerializeAsString());
}

TEST(Growth, ShortcutsOnLargeNodesChangeNothing) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomGrowth growth(seed, seed < 40 ? 6000 : 20'000);
    ExpectTheSameWithoutShortcuts(growth, 5);
  }
}

TEST(Growth, CoarseKeysChangeNothing) {
  // For these, the table is large enough and has the columns to keep coarse keys.
  for (const uint64_t seed : {4, 12, 68, 87}) {
    SCOPED_TRACE(seed);
    RandomGrowth growth(seed, 300'000);
    const auto ranked = RankedTable::Build(*growth.table).value();
    int coarse = 0;
    for (int i = 0; i < ranked->size(); ++i)
      coarse += ranked->coarse_keys(i).base != nullptr ? 1 : 0;
    EXPECT_GE(coarse, 2);

    ExpectTheSameWithoutShortcuts(growth, 3);
  }
}

std::vector<v1::GrownTree> GrowSome(RandomGrowth& growth, int count) {
  growth.recipe.set_in_forest(true);
  growth.recipe.set_max_features(1 + growth.table->feature_count() / 3);
  std::vector<v1::GrownTree> trees;
  for (int index = 0; index < count; ++index) {
    growth.recipe.set_index(index);
    trees.push_back(growth.Grow());
  }
  return trees;
}

// The mean vote for a row of the trees that `counts` accepts, or nothing if there are none.
template <typename Filter>
std::vector<double> SlowVote(const RandomGrowth& growth, const std::vector<TreeIndex>& trees,
                             size_t row, Filter counts) {
  std::vector<double> sum;
  int voters = 0;
  for (size_t index = 0; index < trees.size(); ++index) {
    if (!counts(index)) continue;
    const std::vector<double> vote = trees[index].Vote(trees[index].LeafOf(growth.features(), row));
    sum.resize(vote.size());
    for (size_t i = 0; i < vote.size(); ++i) sum[i] += vote[i];
    ++voters;
  }
  for (double& value : sum) value /= voters;
  return sum;
}

TEST(ForestPredictor, AgreesWithSlowWalksAndGivesARowTheSameVoteAlone) {
  for (uint64_t seed = 0; seed < 80 && !HasFailure(); ++seed) {
    RandomGrowth growth(seed);
    const std::vector<v1::GrownTree> grown = GrowSome(growth, 5);
    std::vector<const v1::Tree*> trees;
    std::vector<TreeIndex> indices;
    for (const v1::GrownTree& each : grown) {
      trees.push_back(&each.tree());
      indices.emplace_back(growth.schema(), each.tree());
    }
    const ForestPredictor predictor(growth.schema(), trees);
    const size_t outputs = std::max(1, growth.targets->classes);
    std::vector<double> votes(growth.table->rows() * outputs), alone(outputs);
    predictor.Predict(growth.features(), votes);
    for (size_t row = 0; row < growth.table->rows(); ++row) {
      std::vector<Column> one;
      for (const Column& column : growth.features()) one.push_back(column.Slice(row, row + 1));
      predictor.Predict(one, alone);
      const std::vector<double> slow = SlowVote(growth, indices, row, [](size_t) { return true; });
      for (size_t i = 0; i < outputs; ++i) {
        ASSERT_NEAR(votes[row * outputs + i], slow[i], 1e-9) << "seed " << seed << " row " << row;
        ASSERT_EQ(votes[row * outputs + i], alone[i]) << "seed " << seed << " row " << row;
      }
    }
  }
}

TEST(ForestPredictor, StoppingEarlyKeepsTheLeadingClass) {
  int stopped = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    RandomGrowth growth(seed, 600);
    const size_t classes = growth.targets->classes;
    if (classes == 0) continue;
    const std::vector<v1::GrownTree> grown = GrowSome(growth, 20);
    std::vector<const v1::Tree*> trees(grown.size());
    std::ranges::transform(grown, trees.begin(), [](const auto& each) { return &each.tree(); });
    const ForestPredictor predictor(growth.schema(), trees);
    std::vector<double> full(600 * classes), early(full.size());
    predictor.Predict(growth.features(), full);
    predictor.PredictLeaders(growth.features(), early);
    stopped += full != early ? 1 : 0;
    for (size_t at = 0; at < full.size(); at += classes) {
      ASSERT_EQ(WinningClass(std::span(early).subspan(at, classes)),
                WinningClass(std::span(full).subspan(at, classes)));
    }
  }
  EXPECT_GT(stopped, 0);
}

TEST(OutOfBagTally, AreTheVotesOfTheTreesThatLeftARowOut) {
  for (uint64_t seed = 0; seed < 80 && !HasFailure(); ++seed) {
    RandomGrowth growth(seed);
    const std::vector<v1::GrownTree> grown = GrowSome(growth, 4);
    OutOfBagTally collected(*growth.targets);
    std::vector<TreeIndex> indices;
    std::vector<std::set<uint32_t>> drawn(grown.size());
    for (const v1::GrownTree& each : grown) {
      ASSERT_EQ(collected.Add(each), absl::OkStatus());
      indices.emplace_back(growth.schema(), each.tree());
      growth.recipe.set_index(each.index());
      const Bag bag(*growth.targets, growth.recipe);
      for (const Sample& sample : bag.samples) drawn[each.index()].insert(sample.row);
    }
    std::vector<uint32_t> rows, expected_rows;
    std::vector<double> votes, expected;
    collected.Finish(rows, votes);
    for (const uint32_t row : growth.targets->rows.train) {
      const auto vote =
          SlowVote(growth, indices, row, [&](size_t i) { return !drawn[i].contains(row); });
      if (!vote.empty()) expected_rows.push_back(row);
      expected.insert(expected.end(), vote.begin(), vote.end());
    }
    ASSERT_EQ(rows, expected_rows) << seed;
    for (size_t i = 0; i < votes.size(); ++i) ASSERT_NEAR(votes[i], expected[i], 1e-9) << seed;
  }
}

}  // namespace
}  // namespace hornbeam
