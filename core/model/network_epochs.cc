#include "core/model/network_epochs.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/model/scores.h"
#include "core/net/kernels.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// An MLP's inputs and targets are scaled to about 1, so only divergence leads beyond this.
constexpr float kLargestWeight = 1e4;

// The blocks' evaluations, joined in block order.
struct Totals {
  double loss = 0;
  double training_correct = 0;
  double training_weight = 0;
  std::vector<double> predictions;
  std::vector<double> targets;
  std::vector<double> weights;
};

bool IsWhole(const Recipe& recipe, const v1::BlockEvaluation& block) {
  const int classes = recipe.classes();
  const auto is_target = [&](float target) {
    return classes == 0 || (target >= 0 && target <= classes);
  };
  return block.weights_size() == block.targets_size() &&
         block.predictions_size() == int64_t{block.targets_size()} * std::max(classes, 1) &&
         std::ranges::all_of(block.targets(), is_target) &&
         std::ranges::none_of(block.predictions(), [](float value) { return std::isnan(value); });
}

absl::StatusOr<Totals> Join(const Recipe& recipe, v1::NetworkEvaluation& evaluation) {
  auto& blocks = *evaluation.mutable_blocks();
  std::sort(blocks.pointer_begin(), blocks.pointer_end(),
            [](const auto* a, const auto* b) { return a->block() < b->block(); });
  Totals totals;
  for (const v1::BlockEvaluation& block : blocks) {
    if (!IsWhole(recipe, block)) return absl::InternalError("a block's evaluation is malformed");
    totals.loss += block.loss();
    totals.training_correct += block.training_correct();
    totals.training_weight += block.training_weight();
    const auto append = [](std::span<const float> from, std::vector<double>& to) {
      to.insert(to.end(), from.begin(), from.end());
    };
    append(block.predictions(), totals.predictions);
    append(block.targets(), totals.targets);
    append(block.weights(), totals.weights);
  }
  if (std::ssize(totals.targets) != recipe.message().validation_rows()) {
    return absl::InternalError("an epoch's evaluation does not cover the validation rows");
  }
  return totals;
}

v1::Epoch Describe(const Recipe& recipe, const v1::NetworkProgress& progress,
                   const Totals& totals) {
  const double unit = recipe.classes() == 0 ? recipe.message().frame().target_scale() : 1;
  const auto in_units = [&](double loss) { return std::min(loss * unit * unit, DBL_MAX); };
  v1::Epoch epoch;
  if (recipe.perceptron()) {
    epoch.set_errors(static_cast<int64_t>(progress.loss()));
    epoch.set_training_accuracy(totals.training_correct / totals.training_weight);
  } else {
    epoch.set_training_loss(in_units(progress.loss() / recipe.message().training_rows()));
  }
  const double weight = std::accumulate(totals.weights.begin(), totals.weights.end(), 0.0);
  if (weight == 0) return epoch;
  if (!recipe.perceptron()) epoch.set_validation_loss(in_units(totals.loss / weight));
  const double score = Score(progress.history().metric(), {recipe.classes(), totals.predictions,
                                                           totals.targets, totals.weights});
  if (!std::isnan(score)) epoch.set_validation_score(score * unit);
  return epoch;
}

// Whether training has undone much of what it had learnt. The losses are averaged as the weights
// are, so this holds for as long as a spike weighs on those, and mere noise does not count.
bool IsSetBack(const v1::TrainingHistory& history) {
  const double first = history.epochs(0).training_loss();
  double average = first, lowest = first;
  for (int i = 1; i < history.epochs_size(); ++i) {
    average += (history.epochs(i).training_loss() - average) * std::min(8.0 / (i + 1), 1.0);
    lowest = std::min(lowest, average);
  }
  return average - lowest > std::max(lowest / 4, (first - lowest) / 10);
}

bool ImprovesWithoutValidation(const Recipe& recipe, const v1::TrainingHistory& history) {
  // Judging takes a pass over the history, so a long one is judged only now and then.
  const int epochs = history.epochs_size();
  const int interval = std::bit_floor<uint32_t>(std::max(epochs / 256, 1));
  return (epochs % interval == 0 || epochs == recipe.options().epochs()) && !IsSetBack(history);
}

bool PerceptronImproves(const Recipe& recipe, const v1::Epoch& latest, const v1::Epoch& kept) {
  if (latest.errors() == 0) return true;
  const v1::Metric metric = recipe.message().options().metric();
  if (metric != v1::METRIC_UNSPECIFIED && latest.validation_score() != kept.validation_score()) {
    return IsBetter(metric, latest.validation_score(), kept.validation_score());
  }
  return latest.training_accuracy() > kept.training_accuracy();
}

// Whether the latest epoch's weights should take the place of the kept ones.
bool Improves(const Recipe& recipe, const v1::TrainingHistory& history) {
  if (history.kept_epoch() == 0) return true;
  const v1::Epoch& latest = *history.epochs().rbegin();
  const v1::Epoch& kept = history.epochs(history.kept_epoch() - 1);
  if (recipe.perceptron()) return PerceptronImproves(recipe, latest, kept);
  if (recipe.options().patience() == 0) return true;
  if (!latest.has_validation_loss()) return ImprovesWithoutValidation(recipe, history);
  if (recipe.classes() > 0 && recipe.message().options().metric() == v1::METRIC_UNSPECIFIED) {
    // Accuracy alone follows the luck of a few rows, and the loss alone turns up too early.
    const auto merit = [](const v1::Epoch& epoch) {
      return 2 * epoch.validation_score() - epoch.validation_loss();
    };
    return merit(latest) > merit(kept);
  }
  if (latest.validation_score() == kept.validation_score()) {
    return latest.validation_loss() < kept.validation_loss();
  }
  return IsBetter(history.metric(), latest.validation_score(), kept.validation_score());
}

v1::StopReason ReasonToStop(const Recipe& recipe, const v1::TrainingHistory& history) {
  const int epochs = history.epochs_size();
  const int patience = recipe.options().patience();
  if (recipe.perceptron() && history.epochs(epochs - 1).errors() == 0) {
    return v1::STOP_REASON_NO_ERRORS;
  }
  if (patience > 0 && history.epochs(epochs - 1).has_validation_loss() &&
      epochs - history.kept_epoch() >= patience) {
    return v1::STOP_REASON_NO_IMPROVEMENT;
  }
  return epochs >= recipe.options().epochs() ? v1::STOP_REASON_EPOCH_LIMIT
                                             : v1::STOP_REASON_UNSPECIFIED;
}

}  // namespace

absl::Status CloseEpoch(const Recipe& recipe, v1::NetworkEvaluation evaluation,
                        TrainingState& state) {
  v1::NetworkProgress& progress = state.progress;
  if (!AllWithin(state.candidate(), recipe.perceptron() ? FLT_MAX : kLargestWeight) ||
      std::ranges::any_of(evaluation.blocks(),
                          [](const auto& block) { return !std::isfinite(block.loss()); })) {
    progress.set_diverged(true);
    return absl::OkStatus();
  }
  HB_ASSIGN_OR_RETURN(const Totals totals, Join(recipe, evaluation));
  v1::TrainingHistory& history = *progress.mutable_history();
  history.set_metric(MetricOrDefault(recipe.message().options().metric(), recipe.classes()));
  *history.add_epochs() = Describe(recipe, progress, totals);
  progress.clear_loss();
  if (Improves(recipe, history)) {
    history.set_kept_epoch(history.epochs_size());
    if (!state.best.empty()) state.best = state.candidate();
  }
  history.set_stop_reason(ReasonToStop(recipe, history));
  return absl::OkStatus();
}

absl::StatusOr<v1::Network> FinishedNetwork(const Recipe& recipe, const TrainingState& state) {
  if (state.progress.diverged()) {
    return BadInput("training diverged at step ", state.progress.steps(), " (epoch ",
                    state.epochs() + 1, ") with learning rate ", recipe.options().learning_rate(),
                    ": give a smaller --learning-rate");
  }
  v1::Network network = recipe.message().frame();
  recipe.shape().Export((state.best.empty() ? state.candidate() : state.best).data(), network);
  *network.mutable_history() = state.progress.history();
  return network;
}

}  // namespace hornbeam
