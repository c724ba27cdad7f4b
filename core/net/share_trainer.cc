#include "core/net/share_trainer.h"

#include <algorithm>
#include <utility>

#include "core/net/optimizer.h"
#include "core/net/rounds.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {

absl::StatusOr<std::unique_ptr<ShareTrainer>> ShareTrainer::Load(const RowSource& source,
                                                                 const Recipe& recipe,
                                                                 const v1::NetworkShare& share) {
  if (!recipe.schedule().Allows(share)) {
    return absl::InternalError("a task names rows that its network does not have");
  }
  HB_ASSIGN_OR_RETURN(std::unique_ptr<const RowStore> store, RowStore::Load(source, recipe, share));
  return std::unique_ptr<ShareTrainer>(new ShareTrainer(recipe, std::move(store)));
}

ShareTrainer::ShareTrainer(const Recipe& recipe, std::unique_ptr<const RowStore> store)
    : recipe_(recipe), store_(std::move(store)) {
  for (int lane = store_->share().lane_begin(); lane < store_->share().lane_end(); ++lane) {
    lanes_.emplace_back(recipe, *store_, lane);
    gradients_.emplace_back(recipe.shape());
  }
}

int64_t ShareTrainer::ScratchBytes(const Recipe& recipe, int lanes) {
  return lanes * Lane::Bytes(recipe);
}

int64_t ShareTrainer::bytes() const {
  return ScratchBytes(recipe_, lanes_.size()) +
         BlockCount(store_->share()) * recipe_.schedule().block_bytes();
}

void ShareTrainer::RunSteps(int64_t steps, Stop stop, TrainingState& state) {
  v1::NetworkProgress& progress = state.progress;
  const int64_t end =
      progress.steps() + std::min(steps, recipe_.schedule().StepsLeftInGroup(progress.steps()));
  const auto more = [&] { return progress.steps() < end && !progress.diverged() && !stop(); };
  if (recipe_.perceptron()) {
    do {
      progress.set_loss(progress.loss() +
                        lanes_[0].Correct(state.weights.data(), progress.steps()));
      progress.set_steps(progress.steps() + 1);
    } while (more());
    return;
  }

  // A step is two rounds: each lane's gradient, then each slice of the weights.
  const GradientSum sum(gradients_);
  bool updating = false;
  const auto work = [&](size_t i) {
    updating
        ? UpdateSlice(recipe_, sum, i, lanes_.size(), state)
        : lanes_[i].ComputeGradient(state.weights.data(), progress.steps(), stop, gradients_[i]);
  };
  RunRounds(lanes_.size(), work, [&] {
    updating = !updating;
    if (updating) return !stop();
    FinishStep(sum, state);
    return more();
  });
}

v1::NetworkGradient ShareTrainer::ComputeGradient(const Floats& weights, int64_t step, Stop stop) {
  ParallelFor(lanes_.size(), [&](size_t i) {
    lanes_[i].ComputeGradient(weights.data(), step, stop, gradients_[i]);
  });
  return GradientSum(gradients_).ToMessage(recipe_.shape());
}

v1::NetworkEvaluation ShareTrainer::Evaluate(const Floats& weights, Stop stop) {
  const v1::NetworkShare& share = store_->share();
  v1::NetworkEvaluation evaluation;
  if (!recipe_.evaluates()) return evaluation;
  std::vector<v1::BlockEvaluation> blocks(BlockCount(share));
  ParallelFor(lanes_.size(), [&](size_t lane) {
    for (size_t i = lane; i < blocks.size(); i += lanes_.size()) {
      blocks[i] =
          lanes_[lane].Evaluate(weights.data(), share.group_begin() + i / lanes_.size(), stop);
    }
  });
  for (v1::BlockEvaluation& block : blocks) *evaluation.add_blocks() = std::move(block);
  return evaluation;
}

}  // namespace hornbeam
