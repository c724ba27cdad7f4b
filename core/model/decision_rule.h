// Turns probabilities into a class, where missing one class costs more than a false alarm.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

struct DecisionRule {
  // The class that is being looked for.
  std::optional<int> positive;
  // Requires `positive`, which is then chosen exactly when its probability is at least this. Other
  // rows get the likeliest of the other classes. Unset: every row gets its likeliest class.
  std::optional<double> threshold;

  // `probabilities` holds `classes` numbers a row.
  std::vector<int> Decide(int classes, std::span<const double> probabilities) const;
};

// Of exactly two classes: the one that says yes, or else the rarer in training.
std::optional<int> DefaultPositive(const v1::Model& model);

}  // namespace hornbeam
