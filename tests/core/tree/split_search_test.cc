// Checks every node of random trees against a search that tries each candidate from scratch.
#include "core/tree/split_search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "core/tree/tree_index.h"
#include "tests/core/tree/random_growth.h"

namespace hornbeam {
namespace {

using Rows = std::vector<uint32_t>;

class Oracle {
 public:
  explicit Oracle(const RandomGrowth& growth) : growth_(growth), options_(growth.recipe.options()) {
    const Bag bag(*growth.targets, growth.recipe);
    draws_.resize(growth.table->rows());
    for (const Sample& sample : bag.samples) {
      draws_[sample.row] = bag.DrawsOf(sample);
      root_.push_back(sample.row);
    }
    Rows all(draws_.size());
    std::iota(all.begin(), all.end(), 0);
    for (int column = 0; column < growth.table->feature_count(); ++column) {
      table_levels_.push_back(Groups(all, column).size());
    }
  }

  const Rows& root() const { return root_; }
  double Draws(const Rows& rows) const {
    return Sum(rows, [](uint32_t) { return 1; }, false);
  }
  double Weight(const Rows& rows) const {
    return Sum(rows, [](uint32_t) { return 1; });
  }
  double Mean(const Rows& rows) const {
    return Sum(rows, [&](uint32_t row) { return Target(row); }) / Weight(rows);
  }
  double Share(const Rows& rows, int label) const {
    return Sum(rows, [&](uint32_t row) { return Target(row) == label; }) / Weight(rows);
  }

  // Times the weight.
  double Impurity(const Rows& rows) const {
    if (growth_.targets->classes == 0) {
      const double mean = Mean(rows);
      return Sum(rows, [&](uint32_t row) { return std::pow(Target(row) - mean, 2); });
    }
    const double total = Weight(rows);
    double impurity = 0;
    for (const auto& [label, weight] : ClassWeights(rows)) {
      const double share = weight / total;
      impurity +=
          weight * (options_.criterion() == v1::CRITERION_GINI ? 1 - share : -std::log2(share));
    }
    return impurity;
  }

  struct Rating {
    double score;
    double gain;
  };

  std::optional<Rating> Rate(const Rows& rows, int column, const std::vector<Rows>& parts) const {
    double gain = Impurity(rows);
    for (const Rows& part : parts) {
      if (Draws(part) < options_.min_samples_leaf()) return std::nullopt;
      gain -= Impurity(part);
    }
    const bool many_levels = IsCategory(column) && table_levels_[column] > kFewLevels;
    const double extra_levels = many_levels ? Groups(rows, column).size() - 2 : 0;
    const double chance = kChanceGainPerLevel * extra_levels * Impurity(rows) / rows.size();
    return Rating{gain - chance, gain};
  }

  std::vector<Rating> RateAll(const Rows& rows) const {
    std::vector<Rating> ratings;
    for (int column = 0; column < growth_.table->feature_count(); ++column) {
      const std::vector<Rows> groups = Groups(rows, column);
      if (groups.size() < 2) continue;
      if (IsCategory(column) && options_.multiway()) {
        if (const auto rating = Rate(rows, column, groups)) ratings.push_back(*rating);
        continue;
      }
      for (const std::vector<Rows>& order : Orders(rows, column, groups)) {
        for (size_t cut = 1; cut < order.size(); ++cut) {
          std::vector<Rows> sides(2);
          for (size_t i = 0; i < order.size(); ++i) {
            Rows& side = sides[i < cut ? 0 : 1];
            side.insert(side.end(), order[i].begin(), order[i].end());
          }
          if (const auto rating = Rate(rows, column, sides)) ratings.push_back(*rating);
        }
      }
    }
    return ratings;
  }

 private:
  double Target(uint32_t row) const {
    return growth_.columns[growth_.table->target_column()].number(row);
  }
  bool IsCategory(int column) const {
    return growth_.schema().features(column).type() == v1::COLUMN_TYPE_CATEGORY;
  }

  template <typename Term>
  double Sum(const Rows& rows, Term term, bool weighted = true) const {
    double sum = 0;
    for (const uint32_t row : rows) {
      sum += draws_[row] * (weighted ? growth_.targets->rows.weight(row) : 1) * term(row);
    }
    return sum;
  }

  std::map<int, double> ClassWeights(const Rows& rows) const {
    std::map<int, double> weights;
    for (const uint32_t row : rows)
      weights[Target(row)] += draws_[row] * growth_.targets->rows.weight(row);
    return weights;
  }

  // The rows of each value, ascending, with missing last.
  std::vector<Rows> Groups(const Rows& rows, int index) const {
    const Column& column = growth_.columns[index];
    const bool number = growth_.schema().features(index).type() == v1::COLUMN_TYPE_NUMBER;
    std::map<long double, Rows> groups;
    for (const uint32_t row : rows) {
      long double value = number ? column.number(row) : 0;
      if (!number) value = column.integer(row) % (int64_t{1} << 40);
      groups[column.missing(row) ? HUGE_VAL : value].push_back(row);
    }
    std::vector<Rows> ordered;
    ordered.reserve(groups.size());
    for (auto& [value, group] : groups) ordered.push_back(std::move(group));
    return ordered;
  }

  std::vector<std::vector<Rows>> Orders(const Rows& rows, int column,
                                        const std::vector<Rows>& groups) const {
    std::vector<std::vector<Rows>> orders;
    const auto add_sorted = [&](auto key) {
      std::ranges::stable_sort(orders.emplace_back(groups), {}, key);
    };
    if (!IsCategory(column)) {
      orders.push_back(groups);
      if (growth_.columns[column].missing(groups.back()[0])) {
        std::vector<Rows>& missing_first = orders.emplace_back(groups);
        std::ranges::rotate(missing_first, missing_first.end() - 1);
      }
    } else if (growth_.targets->classes == 0) {
      add_sorted([&](const Rows& group) { return Mean(group); });
    } else {
      const std::map<int, double> weights = ClassWeights(rows);
      std::vector<std::pair<int, double>> classes(weights.begin(), weights.end());
      if (classes.size() == 2) classes.erase(classes.begin());
      std::ranges::stable_sort(classes, {}, [](const auto& entry) { return -entry.second; });
      classes.resize(std::min(classes.size(), kMaxLevelOrders));
      for (const auto& entry : classes) {
        add_sorted([&](const Rows& group) { return Share(group, entry.first); });
      }
    }
    return orders;
  }

  const RandomGrowth& growth_;
  const v1::TreeOptions& options_;
  std::vector<int> draws_;
  std::vector<size_t> table_levels_;
  Rows root_;
};

void CheckLeaf(const Oracle& oracle, const TreeIndex& tree, uint32_t node, const Rows& rows) {
  const std::vector<double> vote = tree.Vote(node);
  if (ClassCount(tree.schema()) == 0) {
    EXPECT_NEAR(vote[0], oracle.Mean(rows), 1e-9);
  }
  for (int label = 0; label < ClassCount(tree.schema()); ++label) {
    EXPECT_NEAR(vote[label], oracle.Share(rows, label), 1e-12);
  }
}

// Returns the number of splits checked.
int CheckTree(const RandomGrowth& growth) {
  const v1::TreeOptions& options = growth.recipe.options();
  const v1::Tree grown = growth.Grow().tree();
  EXPECT_EQ(ValidateTree(growth.schema(), grown), absl::OkStatus());
  const TreeIndex tree(growth.schema(), grown);
  const Oracle oracle(growth);
  std::vector<Rows> rows_at(tree.size());
  rows_at[0] = oracle.root();
  for (uint32_t node = 0; node < tree.size(); ++node) {
    SCOPED_TRACE(testing::Message() << "node " << node);
    const Rows& rows = rows_at[node];
    EXPECT_EQ(tree.rows(node), oracle.Draws(rows));
    EXPECT_EQ(tree.weight(node), oracle.Weight(rows));
    const bool open = oracle.Impurity(rows) > 1e-12 && tree.depth(node) < options.max_depth() &&
                      oracle.Draws(rows) >= options.min_samples_split();
    const auto ratings = open ? oracle.RateAll(rows) : std::vector<Oracle::Rating>();
    const double tolerance = 1e-9 * oracle.Weight(rows);
    const double least_gain = options.min_gain() * oracle.Weight(rows) - tolerance;
    const double best =
        ratings.empty() ? 0 : std::ranges::max(ratings, {}, &Oracle::Rating::score).score;
    if (tree.is_leaf(node)) {
      CheckLeaf(oracle, tree, node, rows);
      EXPECT_TRUE(ratings.empty() || std::ranges::any_of(ratings,
                                                         [&](const Oracle::Rating& rating) {
                                                           return rating.score >=
                                                                      best - tolerance &&
                                                                  rating.gain < least_gain;
                                                         }))
          << "a leaf could have been split";
      continue;
    }
    std::vector<Rows> parts(tree.children(node).size());
    for (const uint32_t row : rows) {
      parts[tree.TurnAt(node, growth.columns[tree.column(node)], row).branch].push_back(row);
    }
    const auto rating = oracle.Rate(rows, tree.column(node), parts);
    EXPECT_TRUE(open && rating);
    if (!rating) break;
    EXPECT_NEAR(rating->score, best, tolerance);
    EXPECT_GE(rating->gain, least_gain);
    for (size_t i = 0; i < parts.size(); ++i) {
      EXPECT_LE(oracle.Weight(parts[i]), oracle.Weight(parts[tree.larger_branch(node)]));
      rows_at[tree.children(node)[i]] = parts[i];
    }
  }
  return grown.column_size();
}

TEST(SplitSearch, AgreesWithBruteForceAtEveryNode) {
  int splits = 0;
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    const RandomGrowth growth(seed);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << growth.recipe.ShortDebugString());
    splits += CheckTree(growth);
  }
  EXPECT_GT(splits, 2000);
}

}  // namespace
}  // namespace hornbeam
