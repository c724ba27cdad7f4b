#include "core/model/decision_rule.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/match.h"
#include "core/model/scores.h"
#include "core/table/table.h"

namespace hornbeam {
namespace {

bool IsAnyOf(std::string_view label, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return absl::EqualsIgnoreCase(label, word); });
}

}  // namespace

std::vector<int> DecisionRule::Decide(int classes, std::span<const double> probabilities) const {
  std::vector<int> decided(probabilities.size() / classes);
  std::vector<double> adjusted(classes);
  for (size_t row = 0; row < decided.size(); ++row) {
    std::span<const double> shares = probabilities.subspan(row * classes, classes);
    if (threshold) {
      std::ranges::copy(shares, adjusted.begin());
      adjusted[*positive] = shares[*positive] >= *threshold ? 2 : -1;
      shares = adjusted;
    }
    decided[row] = PredictedClass(shares);
  }
  return decided;
}

std::optional<int> DefaultPositive(const v1::Model& model) {
  if (ClassCount(model.schema()) != 2) return std::nullopt;
  const auto& labels = model.schema().target().levels();
  for (const int label : {1, 0}) {
    if (IsAnyOf(labels[label], {"yes", "y", "true", "t", "1", "1.0", "+1", "positive"}) &&
        IsAnyOf(labels[1 - label],
                {"no", "n", "false", "f", "0", "0.0", "-1", "-1.0", "negative"})) {
      return label;
    }
  }
  const auto& shares = model.summary().baseline_prediction();
  return !shares.empty() && shares[0] < shares[1] ? 0 : 1;
}

}  // namespace hornbeam
