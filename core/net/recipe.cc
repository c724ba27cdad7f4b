#include "core/net/recipe.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/net/loss.h"
#include "core/net/network_options.h"
#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// A perceptron learns row by row. Its steps only say where a task may end.
constexpr int64_t kPerceptronStepRows = 128;
// More rows than this at a time would push a layer's activations out of the cache.
constexpr int64_t kMostPassRows = 256;
// Adam takes a full step however few rows are behind it, so a column with thousands of levels would
// be learned by heart before the others were learned at all.
constexpr int kFullPaceIndicators = 32;
constexpr double kSlowestPace = 1.0 / 256;

std::vector<size_t> Widths(const v1::NetworkOptions& options, int classes) {
  std::vector<size_t> widths(options.hidden().begin(), options.hidden().end());
  widths.push_back(OutputCount(classes));
  return widths;
}

Schedule::Sizes ScheduleSizes(const v1::NetworkRecipe& message, const Encoder& encoder) {
  const int64_t floats = encoder.record_size() - message.byte_features() + kAnswerColumns;
  return {.training_rows = message.training_rows(),
          .validation_rows = message.validation_rows(),
          .batch_size = message.frame().perceptron() ? kPerceptronStepRows
                                                     : message.options().network().batch_size(),
          // Its bytes, its floats, its place in a block and, while loading, its number and weight.
          .row_bytes = message.byte_features() + 4 * (floats + 4)};
}

bool IsConsistent(const v1::TableInfo& table, const v1::NetworkRecipe& message) {
  const auto& features = message.frame().features();
  const bool perceptron = message.options().model() == v1::MODEL_KIND_PERCEPTRON;
  const int bytes = message.byte_features();
  return message.training_rows() > 0 && message.training_rows() <= table.rows() &&
         message.validation_rows() >= 0 && message.validation_rows() <= table.rows() &&
         message.mean_weight() > 0 && message.frame().perceptron() == perceptron &&
         message.output_bias().size() == OutputCount(ClassCount(table.schema())) && bytes >= 0 &&
         bytes <= features.size() && Padded(bytes) == bytes &&
         std::all_of(features.begin(), features.begin() + bytes, [](const auto& feature) {
           return feature.has_number() && feature.number().missing_share() == 0;
         });
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Recipe>> Recipe::Make(const v1::TableInfo& table,
                                                           v1::NetworkRecipe message) {
  HB_RETURN_IF_ERROR(ResolveNetworkOptions(table, *message.mutable_options()));
  HB_RETURN_IF_ERROR(ValidateEncoding(table.schema(), message.frame()));
  if (!IsConsistent(table, message)) {
    return absl::InternalError("the network's recipe does not suit the table");
  }
  std::unique_ptr<const Recipe> recipe(new Recipe(std::move(message), ClassCount(table.schema())));
  HB_RETURN_IF_ERROR(CheckWeightCount(recipe->shape().size()));
  return recipe;
}

Recipe::Recipe(v1::NetworkRecipe message, int classes)
    : message_(std::move(message)),
      classes_(classes == 1 ? 2 : classes),
      encoder_(message_.frame()),
      shape_(encoder_, Widths(options(), classes), options().activation()),
      schedule_(ScheduleSizes(message_, encoder_)) {
  for (const Encoder::Feature& feature : encoder_.features()) {
    const int count = feature.encoding.category().share_size();
    // SGD's steps already shrink with the rows behind them.
    const bool slowed = count > kFullPaceIndicators && options().optimizer() == v1::OPTIMIZER_ADAM;
    indicator_paces_.insert(indicator_paces_.end(), count,
                            slowed ? std::max(1.0 * kFullPaceIndicators / count, kSlowestPace) : 1);
  }
}

size_t Recipe::pass_rows() const {
  return std::clamp<int64_t>(schedule_.largest_micro_batch(), 32, kMostPassRows);
}

}  // namespace hornbeam
