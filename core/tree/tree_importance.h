// How much each split of a stored tree lowers impurity.
#pragma once

#include <vector>

#include "core/util/portable_math.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/table.pb.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

inline bool UsesEntropy(v1::Criterion criterion) {
  return criterion == v1::CRITERION_ENTROPY || criterion == v1::CRITERION_GAIN_RATIO;
}

// The Gini impurity or the entropy in bits of some class weights, times their sum.
template <typename Weights>
double WeightedImpurity(const Weights& weights, bool entropy) {
  if (weights.size() == 1) return 0;
  double total = 0, sum = 0;
  for (const double weight : weights) total += weight;
  for (const double weight : weights) {
    if (weight > 0) sum += weight * (entropy ? Log2(total / weight) : (total - weight) / total);
  }
  return sum;
}

struct ImpurityFalls {
  // For each split, in preorder: its impurity less its children's, each times its share of the
  // tree's weight, in `unit`s.
  std::vector<double> falls;
  // Kept apart so that the squares of huge and tiny targets stay in range.
  double unit = 1;
};

// Gini, entropy in bits (also for gain ratio) or variance. The same on every machine.
ImpurityFalls FallsInImpurity(const v1::Schema& schema, const v1::Tree& tree,
                              v1::Criterion criterion);

// A power of two that brings a regression tree's largest mean near 1.
double MeanScale(const v1::Tree& tree);

// The weighted mean of some values, and the sum of their squared distances from it.
struct Moments {
  double weight = 0;
  double mean = 0;
  double squares = 0;

  void Add(const Moments& other) {
    if (other.weight == 0) return;
    const double share = other.weight / (weight + other.weight), gap = other.mean - mean;
    squares += other.squares + weight * share * gap * gap;
    mean += share * gap;
    weight += other.weight;
  }
};

}  // namespace hornbeam
