// Cuts a grown tree back: by reduced error, or by cost and complexity.
//
// A tree's cost is the impurity of its leaves, each times its share of the training weight. With a
// price alpha on each leaf, one subtree has the least cost plus price (of equals, the smallest),
// and it only shrinks as alpha grows. Those subtrees are the path.
#pragma once

#include <optional>
#include <vector>

#include "core/tree/cut_scores.h"
#include "core/tree/tree_importance.h"
#include "core/tree/tree_index.h"
#include "hornbeam/v1/pruning.pb.h"

namespace hornbeam {

struct PathStep {
  double alpha = 0;
  // The splits that go at this alpha, children before their parents.
  std::vector<uint32_t> splits;
};

// By ascending alpha. After the last step only the root is left.
std::vector<PathStep> CostComplexityPath(const TreeIndex& tree, v1::Criterion criterion);

// `tree` with a leaf in place of each split that `cut` marks.
v1::Tree CutTree(const TreeIndex& tree, const std::vector<bool>& cut);

struct PruningInput {
  // Not PRUNING_UNSPECIFIED.
  v1::Pruning method = v1::PRUNING_NONE;
  // Unset: the smallest tree of the path with the best validation score is kept.
  std::optional<double> alpha;
  v1::Criterion criterion = v1::CRITERION_UNSPECIFIED;
  // Not METRIC_UNSPECIFIED. Pruning by validation rows requires that they define it.
  v1::Metric metric = v1::METRIC_ACCURACY;
  std::vector<LeafRow> validation;
  // Regression: of the training targets times MeanScale. A tree does not record how far they lie
  // from their leaves' means.
  Moments training_targets;
};

struct PrunedTree {
  // Nothing where the tree stays as it grew.
  std::optional<v1::Tree> tree;
  v1::PruningReport report;
};

PrunedTree PruneTree(const TreeIndex& tree, PruningInput input);

}  // namespace hornbeam
