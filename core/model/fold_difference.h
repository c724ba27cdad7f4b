// Whether two models' scores on the same folds differ by more than the luck of the draw.
#pragma once

#include <span>

namespace hornbeam {

struct FoldDifference {
  // The mean over the folds of the first score minus the second.
  double mean = 0;
  // Half the width of that mean's 95% interval.
  double margin = 0;

  bool within_noise() const { return !(mean > margin || mean < -margin); }
};

// Folds share most of their training rows, so a plain paired t-test is too sure of itself. This one
// uses Nadeau and Bengio's correction: the variance of the mean of K differences is taken to be
// their sample variance times 1/K + (test rows / training rows). Requires at least two folds.
FoldDifference CompareFolds(std::span<const double> first, std::span<const double> second);

}  // namespace hornbeam
