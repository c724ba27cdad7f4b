#include "core/net/dealer.h"

#include <algorithm>
#include <span>
#include <utility>

namespace hornbeam {

Dealer::Dealer(const Recipe& recipe, RowSplit split) : recipe_(recipe), split_(std::move(split)) {
  Random random(recipe.Key(Draw::kDeal));
  random.Shuffle(std::span(split_.train));
  random.Shuffle(std::span(split_.validation));
}

v1::NetworkGroup Dealer::Group(int group) const {
  v1::NetworkGroup dealt;
  const auto add = [&](const std::vector<uint32_t>& rows, Range range) {
    dealt.mutable_rows()->Add(rows.begin() + range.begin, rows.begin() + range.end);
  };
  for (int lane = 0; lane < recipe_.schedule().lanes(); ++lane) {
    add(split_.train, recipe_.schedule().TrainingRows(group, lane));
    add(split_.validation, recipe_.schedule().ValidationRows(group, lane));
  }
  if (split_.weights.empty()) return dealt;
  // Only a validation row can outweigh the training rows by so much that a float would overflow.
  constexpr double kLargestWeight = 1e12;
  for (const uint32_t row : dealt.rows()) {
    dealt.add_weights(
        std::min(split_.weights[row] / recipe_.message().mean_weight(), kLargestWeight));
  }
  return dealt;
}

}  // namespace hornbeam
