#include "core/tree/tree_rules.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/util/random.h"

namespace hornbeam {
namespace {

uint64_t WholeUnits(double weight) { return std::max<int64_t>(1, std::llrint(weight)); }

}  // namespace

TreeRules::TreeRules(const v1::Schema& schema, const v1::TreeRecipe& recipe, const Bag& bag)
    : schema_(schema), recipe_(recipe), bag_(bag) {
  const v1::TreeOptions& options = recipe.options();
  max_depth_ = options.has_max_depth() ? options.max_depth() : std::numeric_limits<int32_t>::max();
  min_draws_ =
      std::max<int64_t>(options.min_samples_split(), int64_t{2} * options.min_samples_leaf());
  min_gain_ = options.min_gain();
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

bool TreeRules::IsWorthwhile(const Cut& cut, const Node& node, const NodeStats& stats) const {
  return cut.found() && (min_gain_ == 0 || std::ldexp(cut.gain / stats.weight,
                                                      2 * node.target_exponent) >= min_gain_);
}

double TreeRules::GainInTree(const Cut& cut, const Node& node) const {
  return std::ldexp(cut.gain, 2 * (node.target_exponent - bag_.target_exponent));
}

void TreeRules::AppendSplit(const v1::Branching& test, v1::GrownTree& grown) const {
  v1::Tree& tree = *grown.mutable_tree();
  AppendFork(test, tree);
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
    AppendMean(node, tree);
  } else {
    AppendClasses(node, stats, tree);
  }
  if (recipe_.in_forest()) grown.add_left_out_count(node.left_out.size());
}

// In leaf weight units, and never zero.
double TreeRules::RealWeight(const Sample& sample) const {
  if (bag_.draws.empty()) return sample.weight;
  const double units = bag_.targets->rows.weights[sample.row] / bag_.leaf_weight_unit;
  return std::max(units, 0x1p-900) * bag_.draws[sample.row];
}

// From the real targets, in row order. Measuring from one of them keeps equal targets exact, and
// halving keeps the largest from overflowing.
void TreeRules::AppendMean(const Node& node, v1::Tree& tree) const {
  const std::vector<double>& values = bag_.targets->values;
  double weight = 0;
  for (const Sample& sample : node.samples) weight += RealWeight(sample);
  const Sample& anchor = bag_.draws.empty()
                             ? node.samples[0]
                             : *std::ranges::max_element(node.samples, {}, &Sample::weight);
  const double origin = values[anchor.row], share = 1 / weight;
  double half_offset = 0;
  for (const Sample& sample : node.samples) {
    half_offset += RealWeight(sample) * share * (values[sample.row] / 2 - origin / 2);
  }
  tree.add_weight(WholeUnits(weight));
  tree.add_mean(origin + half_offset + half_offset);
}

void TreeRules::AppendClasses(const Node& node, const NodeStats& stats, v1::Tree& tree) const {
  tree.add_class_count(stats.classes.size());
  for (const ClassWeight& entry : stats.classes) tree.add_classes(entry.label);
  if (bag_.draws.empty()) {
    for (const ClassWeight& entry : stats.classes) tree.add_weight(entry.weight);
    return;
  }
  absl::InlinedVector<double, 8> weights(stats.classes.size());
  for (const Sample& sample : node.samples) {
    const auto entry =
        std::ranges::lower_bound(stats.classes, sample.target, {}, &ClassWeight::label);
    weights[entry - stats.classes.begin()] += RealWeight(sample);
  }
  for (const double weight : weights) tree.add_weight(WholeUnits(weight));
}

void TreeRules::Complete(v1::GrownTree& grown) const {
  grown.set_index(recipe_.index());
  grown.mutable_tree()->set_weight_unit(bag_.leaf_weight_unit);
  grown.mutable_left_out_rows()->Assign(bag_.left_out.begin(), bag_.left_out.end());
}

Node RootOf(Bag& bag, const v1::TreeRecipe& recipe) {
  return {bag.samples, bag.left_out, 0, bag.target_exponent,
          DeriveKey(recipe.rows().seed(), Purpose::kColumnOrder, recipe.index())};
}

}  // namespace hornbeam
