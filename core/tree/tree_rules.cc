#include "core/tree/tree_rules.h"

#include <algorithm>
#include <limits>

#include "core/util/random.h"

namespace hornbeam {

TreeRules::TreeRules(const v1::Schema& schema, const v1::TreeRecipe& recipe, const Bag& bag)
    : schema_(schema), recipe_(recipe), bag_(bag) {
  const v1::TreeOptions& options = recipe.options();
  max_depth_ = options.has_max_depth() ? options.max_depth() : std::numeric_limits<int32_t>::max();
  min_draws_ =
      std::max<int64_t>(options.min_samples_split(), int64_t{2} * options.min_samples_leaf());
  min_gain_ = options.min_gain() / bag.target_unit / bag.target_unit;
}

bool TreeRules::MaySplit(const Node& node, const NodeStats& stats) const {
  if (stats.classes.size() == 1 || stats.draws < min_draws_ || node.depth >= max_depth_)
    return false;
  if (!stats.classes.empty()) return true;
  const std::vector<double>& values = bag_.targets->values;
  return std::ranges::any_of(node.samples, [&](const Sample& sample) {
    return values[sample.row] != values[node.samples[0].row];
  });
}

bool TreeRules::IsWorthwhile(const Cut& cut, const NodeStats& stats) const {
  return cut.found() && cut.gain >= min_gain_ * stats.weight;
}

void TreeRules::AppendSplit(const v1::Branching& test, v1::GrownTree& grown) const {
  v1::Tree& tree = *grown.mutable_tree();
  tree.add_children(test.children());
  tree.add_column(test.column());
  tree.add_larger_child(test.larger_child());
  tree.add_missing_child(test.missing_child());
  const v1::ColumnType type = schema_.features(test.column()).type();
  if (type == v1::COLUMN_TYPE_NUMBER) {
    tree.add_threshold(test.threshold());
  } else if (type == v1::COLUMN_TYPE_CATEGORY) {
    tree.mutable_level_count()->MergeFrom(test.level_count());
    tree.mutable_levels()->MergeFrom(test.levels());
  } else {
    tree.add_integer_threshold(test.integer_threshold());
  }
}

void TreeRules::AppendLeaf(const Node& node, const NodeStats& stats, v1::GrownTree& grown) const {
  v1::Tree& tree = *grown.mutable_tree();
  tree.add_children(0);
  tree.add_rows(stats.draws);
  if (stats.classes.empty()) {
    tree.add_weight(stats.weight);
    tree.add_mean(Mean(node, stats));
  } else {
    tree.add_class_count(stats.classes.size());
    for (const ClassWeight& entry : stats.classes) {
      tree.add_classes(entry.label);
      tree.add_weight(entry.weight);
    }
  }
  if (recipe_.in_forest()) grown.add_left_out_count(node.left_out.size());
}

// From the real targets, in row order. Measuring from the first keeps equal targets exact, and
// halving keeps the largest from overflowing.
double TreeRules::Mean(const Node& node, const NodeStats& stats) const {
  const std::vector<double>& values = bag_.targets->values;
  const double first = values[node.samples[0].row];
  const double share = 1.0 / stats.weight;
  double half_offset = 0;
  for (const Sample& sample : node.samples) {
    half_offset += sample.weight * share * (values[sample.row] / 2 - first / 2);
  }
  return first + half_offset + half_offset;
}

void TreeRules::Complete(v1::GrownTree& grown) const {
  grown.set_index(recipe_.index());
  grown.mutable_tree()->set_weight_unit(bag_.weight_unit);
  grown.mutable_left_out_rows()->Assign(bag_.left_out.begin(), bag_.left_out.end());
}

Node RootOf(Bag& bag, const v1::TreeRecipe& recipe) {
  return {bag.samples, bag.left_out, 0,
          DeriveKey(recipe.rows().seed(), Purpose::kColumnOrder, recipe.index())};
}

}  // namespace hornbeam
