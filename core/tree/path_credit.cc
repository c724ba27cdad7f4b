#include "core/tree/path_credit.h"

#include <algorithm>

#include "core/table/table.h"

namespace hornbeam {

PathCredit::PathCredit(const TreeIndex& tree) : tree_(tree), classes_(ClassCount(tree.schema())) {
  if (classes_.empty()) {
    for (uint32_t node = 0; node < tree.size(); ++node) headroom_.Cover(tree.mean(node));
    return;
  }
  for (uint32_t node = 0; node < tree.size(); ++node) {
    if (!tree.is_leaf(node)) continue;
    const TreeIndex::ClassEntries entries = tree.class_entries(node);
    for (size_t i = 0; i < entries.classes.size(); ++i) {
      ClassLeaves& own = classes_[entries.classes[i]];
      own.leaves.push_back(node);
      own.units_before.push_back(own.units_before.back() + entries.units[i]);
    }
  }
}

double PathCredit::Vote(uint32_t node, int label) const {
  if (classes_.empty()) return tree_.mean(node);
  const ClassLeaves& own = classes_[label];
  const auto before = [&](uint32_t at) {
    return own.units_before[std::ranges::lower_bound(own.leaves, at) - own.leaves.begin()];
  };
  return 1.0 * (before(tree_.end(node)) - before(node)) / tree_.units(node);
}

std::vector<double> PathCredit::Contributions(uint32_t leaf, int label) const {
  std::vector<double> contributions(tree_.schema().features_size());
  double below = headroom_.Shrink(Vote(leaf, label));
  for (uint32_t node = leaf; node > 0;) {
    node = tree_.parent(node);
    const double above = headroom_.Shrink(Vote(node, label));
    contributions[tree_.column(node)] += below - above;
    below = above;
  }
  for (double& part : contributions) part = headroom_.Restore(part);
  return contributions;
}

}  // namespace hornbeam
