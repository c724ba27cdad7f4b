// Seeded random tables and recipes that reach every path of split search.
#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "core/tree/tree_options.h"
#include "core/tree/whole_growth.h"
#include "core/util/random.h"

namespace hornbeam {

class RandomGrowth {
 public:
  // With `rows`, the table has that many, and mostly distinct numbers.
  explicit RandomGrowth(uint64_t seed, size_t rows = 0) : random_(seed), large_(rows > 0) {
    rows_ = large_ ? rows : Pick<size_t>({2, 7, 30, 100, 300, 900});
    const int classes = Pick({0, 0, 2, 2, 3, 10, 70});
    for (int i = 0, count = 1 + random_.Below(5); i < count; ++i) AddFeature();
    AddTarget(classes);
    if (random_.Below(2) == 0) AddWeights();
    info_.set_rows(rows_);
    table = std::make_unique<Table>(info_, columns);
    ChooseRecipe(classes);
    targets = Targets::Read(*table, SplitRows(*table, recipe.rows()).value()).value();
  }

  const v1::Schema& schema() const { return table->schema(); }
  std::span<const Column> features() const {
    return std::span(columns).first(table->feature_count());
  }

  v1::GrownTree Grow() const {
    const auto ranked = RankedTable::Build(*table).value();
    return GrowWhole({schema(), *ranked, *targets, recipe, [] { return false; }}).value();
  }

  std::vector<Column> columns;
  std::unique_ptr<Table> table;
  std::unique_ptr<Targets> targets;
  v1::TreeRecipe recipe;

 private:
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[random_.Below(choices.size())];
  }

  void AddFeature() {
    v1::ColumnSpec& spec = *info_.mutable_schema()->add_features();
    spec.set_type(Pick({v1::COLUMN_TYPE_NUMBER, v1::COLUMN_TYPE_NUMBER, v1::COLUMN_TYPE_CATEGORY,
                        v1::COLUMN_TYPE_CATEGORY, v1::COLUMN_TYPE_INTEGER}));
    const int distinct = large_ && spec.type() != v1::COLUMN_TYPE_CATEGORY
                             ? 1'000'000
                             : Pick({1, 2, 5, 12, 40, 3000});
    const double zero_share = Pick({0.0, 0.0, large_ ? 0.0 : 0.85});
    const double missing_share = Pick({0.0, 0.0, 0.1, 0.6});
    std::vector<double> numbers(rows_);
    std::vector<int64_t> integers(rows_);
    std::vector<uint8_t> missing(rows_);
    signal_.resize(rows_);
    for (size_t row = 0; row < rows_; ++row) {
      const int64_t value = random_.Uniform() < zero_share ? 0 : random_.Below(distinct);
      missing[row] = random_.Uniform() < missing_share;
      signal_[row] += missing[row] ? 1 : 3.0 * value / distinct;
      numbers[row] = missing[row] ? std::numeric_limits<double>::quiet_NaN() : value * 0.1 - 1;
      const int64_t offset = spec.type() == v1::COLUMN_TYPE_INTEGER ? int64_t{1} << 60 : 0;
      integers[row] = missing[row] ? 0 : value + offset;
    }
    for (int level = 0; spec.type() == v1::COLUMN_TYPE_CATEGORY && level < distinct; ++level) {
      spec.add_levels(std::to_string(level));
    }
    columns.push_back(spec.type() == v1::COLUMN_TYPE_NUMBER ? Column::Of(numbers)
                                                            : Column::Of(integers, missing));
  }

  void AddTarget(int classes) {
    v1::ColumnSpec& spec = *info_.mutable_schema()->mutable_target();
    spec.set_type(classes > 0 ? v1::COLUMN_TYPE_CATEGORY : v1::COLUMN_TYPE_NUMBER);
    for (int label = 0; label < classes; ++label) spec.add_levels(std::to_string(label));
    std::vector<int32_t> values(rows_);
    for (size_t row = 0; row < rows_; ++row) {
      const auto value = static_cast<int32_t>(signal_[row] + random_.Below(2 + classes / 2));
      values[row] = classes > 0 ? value % classes : 1000 + value;
    }
    columns.push_back(Column::Of(values));
  }

  // Eighths, which stay exact when quantized, so that levels tie just where the oracle's do.
  void AddWeights() {
    std::vector<double> weights(rows_, 1);
    for (size_t row = 1; row < rows_; ++row) weights[row] = random_.Below(30) / 8.0;
    info_.set_weighted(true);
    columns.push_back(Column::Of(weights));
  }

  void ChooseRecipe(int classes) {
    v1::TrainOptions options;
    options.set_model(v1::MODEL_KIND_TREE);
    v1::TreeOptions& tree = *options.mutable_tree();
    if (classes > 0) {
      tree.set_criterion(Pick({v1::CRITERION_GINI, v1::CRITERION_GINI, v1::CRITERION_ENTROPY}));
    }
    tree.set_multiway(random_.Below(5) == 0);
    tree.set_min_samples_leaf(Pick({1, 1, 2, 5}));
    tree.set_min_samples_split(Pick({2, 2, 9}));
    tree.set_max_depth(Pick({3, 8, 100}));
    tree.set_min_gain(Pick({0.0, 0.0, 0.0123}));
    ResolveTreeOptions(schema(), options).IgnoreError();
    *recipe.mutable_options() = tree;
    recipe.set_in_forest(random_.Below(3) == 0);
    recipe.set_max_features(table->feature_count());
    recipe.mutable_rows()->set_seed(random_.Next());
  }

  Random random_;
  bool large_;
  size_t rows_;
  v1::TableInfo info_;
  std::vector<double> signal_;
};

}  // namespace hornbeam
