#include "core/model/fold_difference.h"

#include <array>
#include <cmath>
#include <vector>

#include "core/model/scores.h"

namespace hornbeam {
namespace {

// The 97.5th percentile of Student's t. From six degrees of freedom on, its expansion around the
// normal's is good to three digits.
double CriticalT(size_t freedom) {
  constexpr std::array kFirst = {12.706, 4.303, 3.182, 2.776, 2.571};
  if (freedom <= kFirst.size()) return kFirst[freedom - 1];
  return 1.960 + (2.372 + (2.822 + 2.556 / freedom) / freedom) / freedom;
}

}  // namespace

FoldDifference CompareFolds(std::span<const double> first, std::span<const double> second) {
  const size_t folds = first.size();
  std::vector<double> differences(folds);
  for (size_t i = 0; i < folds; ++i) differences[i] = first[i] - second[i];
  const Spread spread = SpreadOf(differences);
  return {spread.mean,
          CriticalT(folds - 1) * spread.deviation * std::sqrt(1.0 / folds + 1.0 / (folds - 1))};
}

}  // namespace hornbeam
