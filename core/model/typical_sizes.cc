#include "core/model/typical_sizes.h"

#include <algorithm>
#include <cmath>

namespace hornbeam {
namespace {

// Enough to meet every feature that matters, at no cost beside loading the model.
constexpr int kSplitsRead = 1 << 14;

std::vector<std::vector<double>> ThresholdSizes(const v1::Model& model) {
  std::vector<std::vector<double>> sizes(model.schema().features_size());
  int splits = 0;
  for (const v1::Tree& tree : model.trees()) {
    int next = 0;
    for (const uint32_t column : tree.column()) {
      if (++splits > kSplitsRead) return sizes;
      if (model.schema().features(static_cast<int>(column)).type() != v1::COLUMN_TYPE_NUMBER)
        continue;
      // A split of the missing values from the rest has no threshold to speak of.
      if (const double size = std::abs(tree.threshold(next++)); size < 1e300)
        sizes[column].push_back(size);
    }
  }
  return sizes;
}

}  // namespace

std::vector<double> TypicalSizes(const v1::Model& model) {
  std::vector<std::vector<double>> thresholds = ThresholdSizes(model);
  std::vector<double> typical(thresholds.size());
  for (int feature = 0; feature < std::ssize(typical); ++feature) {
    if (std::vector<double>& sizes = thresholds[feature]; !sizes.empty()) {
      const auto middle = sizes.begin() + std::ssize(sizes) / 2;
      std::ranges::nth_element(sizes, middle);
      typical[feature] = *middle;
    } else if (model.has_network()) {
      typical[feature] = std::abs(model.network().features(feature).number().center());
    }
  }
  return typical;
}

}  // namespace hornbeam
