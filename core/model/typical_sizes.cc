#include "core/model/typical_sizes.h"

#include <cmath>
#include <utility>

#include "core/table/typical_size.h"

namespace hornbeam {
namespace {

// Enough to meet every feature that matters, at no cost beside loading the model.
constexpr int kSplitsRead = 1 << 14;

std::vector<std::vector<double>> Thresholds(const v1::Model& model) {
  std::vector<std::vector<double>> thresholds(model.schema().features_size());
  int splits = 0;
  for (const v1::Tree& tree : model.trees()) {
    int next = 0;
    for (const uint32_t column : tree.column()) {
      if (++splits > kSplitsRead) return thresholds;
      if (model.schema().features(static_cast<int>(column)).type() != v1::COLUMN_TYPE_NUMBER)
        continue;
      thresholds[column].push_back(tree.threshold(next++));
    }
  }
  return thresholds;
}

}  // namespace

std::vector<double> TypicalSizes(const v1::Model& model) {
  std::vector<std::vector<double>> thresholds = Thresholds(model);
  std::vector<double> typical(thresholds.size());
  for (int feature = 0; feature < std::ssize(typical); ++feature) {
    if (!thresholds[feature].empty()) {
      typical[feature] = TypicalSize(std::move(thresholds[feature]));
    } else if (model.has_network()) {
      typical[feature] = std::abs(model.network().features(feature).number().center());
    }
  }
  return typical;
}

}  // namespace hornbeam
