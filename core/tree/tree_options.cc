#include "core/tree/tree_options.h"

#include <algorithm>
#include <cmath>

#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int kDefaultTrees = 100;
constexpr int kMaxTrees = 100'000;

absl::Status AtLeast(int value, int least, std::string_view flag) {
  if (value >= least) return absl::OkStatus();
  return BadInput(flag, " must be at least ", least, ", not ", value);
}

absl::Status ResolveCriterion(bool regression, v1::TreeOptions& tree) {
  if (!v1::Criterion_IsValid(tree.criterion())) return BadInput("--criterion is not known");
  if (tree.criterion() == v1::CRITERION_UNSPECIFIED) {
    tree.set_criterion(regression ? v1::CRITERION_SQUARED_ERROR : v1::CRITERION_GINI);
  }
  if (regression == (tree.criterion() == v1::CRITERION_SQUARED_ERROR)) return absl::OkStatus();
  return BadInput(regression
                      ? "--criterion must be squared-error for regression"
                      : "--criterion must be gini, entropy or gain-ratio for classification");
}

absl::Status ResolveForest(int features, bool regression, v1::ForestOptions& forest) {
  if (!forest.has_trees()) forest.set_trees(kDefaultTrees);
  if (!forest.has_max_features()) {
    const double tried = regression ? features / 3.0 : std::sqrt(features);
    forest.set_max_features(std::max(1, static_cast<int>(tried)));
  }
  HB_RETURN_IF_ERROR(AtLeast(forest.trees(), 1, "--trees"));
  if (forest.trees() > kMaxTrees) return BadInput("--trees can be at most ", kMaxTrees);
  HB_RETURN_IF_ERROR(AtLeast(forest.max_features(), 1, "--max-features"));
  if (forest.max_features() > std::max(features, 1)) {
    return BadInput("--max-features is ", forest.max_features(), ", but the table has ", features,
                    " columns to learn from");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ResolveTreeOptions(const v1::Schema& schema, v1::TrainOptions& options) {
  const bool regression = ClassCount(schema) == 0;
  const bool forest =
      options.model() == v1::MODEL_KIND_FOREST || options.model() == v1::MODEL_KIND_UNSPECIFIED;
  v1::TreeOptions& tree = *options.mutable_tree();
  HB_RETURN_IF_ERROR(ResolveCriterion(regression, tree));
  if (!tree.has_min_samples_split()) tree.set_min_samples_split(2);
  if (!tree.has_min_samples_leaf()) tree.set_min_samples_leaf(forest && regression ? 5 : 1);
  if (!tree.has_min_gain()) tree.set_min_gain(0);

  if (tree.has_max_depth()) HB_RETURN_IF_ERROR(AtLeast(tree.max_depth(), 1, "--max-depth"));
  if (tree.has_max_leaves()) HB_RETURN_IF_ERROR(AtLeast(tree.max_leaves(), 2, "--max-leaves"));
  HB_RETURN_IF_ERROR(AtLeast(tree.min_samples_split(), 2, "--min-samples-split"));
  HB_RETURN_IF_ERROR(AtLeast(tree.min_samples_leaf(), 1, "--min-samples-leaf"));
  if (!std::isfinite(tree.min_gain()) || tree.min_gain() < 0) {
    return BadInput("--min-gain must be a number that is not negative");
  }
  if (!forest) return absl::OkStatus();
  return ResolveForest(schema.features_size(), regression, *options.mutable_forest());
}

}  // namespace hornbeam
