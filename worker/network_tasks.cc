#include "worker/network_tasks.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "core/model/network_epochs.h"
#include "core/net/dealer.h"
#include "core/net/share_trainer.h"

namespace hornbeam {
namespace {

// A share of one network's rows, loaded and ready for any task on it.
struct LoadedShare {
  int64_t bytes() const { return trainer->bytes() + sizeof(float) * recipe->shape().size(); }

  std::unique_ptr<const Recipe> recipe;
  // Guards what follows. Two tasks meet here only when a lost worker's task has moved.
  absl::Mutex mutex;
  std::unique_ptr<ShareTrainer> trainer;
  Floats weights;
};

// The share that this worker last loaded for the job.
struct LatestShare {
  static int64_t bytes() { return 0; }

  absl::Mutex mutex;
  std::string key ABSL_GUARDED_BY(mutex);
};

// The driver sizes a share to fill the worker, so the last one must go before the next comes.
absl::Status MakeRoomFor(const std::string& key, TaskContext& context) {
  HB_ASSIGN_OR_RETURN(
      const std::shared_ptr<LatestShare> latest,
      context.Cached<LatestShare>(CacheScope::kJob, "network-latest-share", [] {
        return absl::StatusOr<std::unique_ptr<LatestShare>>(std::make_unique<LatestShare>());
      }));
  absl::MutexLock lock(latest->mutex);
  if (latest->key != key) context.Forget(CacheScope::kJob, std::exchange(latest->key, key));
  return absl::OkStatus();
}

template <typename Message>
absl::StatusOr<Message> FetchMessage(std::string_view name, TaskContext& context) {
  HB_ASSIGN_OR_RETURN(const std::shared_ptr<const std::string> bytes, context.Fetch(name));
  Message message;
  if (!message.ParseFromString(*bytes))
    return absl::InternalError(absl::StrCat(name, " is damaged"));
  return message;
}

bool HoldsAll(const v1::NetworkTask& task, const Recipe& recipe) {
  const v1::NetworkShare& share = task.share();
  return recipe.schedule().Allows(share) &&
         BlockCount(share) == BlockCount(recipe.schedule().Everything());
}

absl::StatusOr<std::unique_ptr<LoadedShare>> LoadShare(const v1::NetworkTask& task,
                                                       TaskContext& context) {
  HB_ASSIGN_OR_RETURN(v1::NetworkRecipe message,
                      FetchMessage<v1::NetworkRecipe>(task.recipe(), context));
  auto share = std::make_unique<LoadedShare>();
  HB_ASSIGN_OR_RETURN(share->recipe, Recipe::Make(context.table().info(), std::move(message)));
  const auto fetch_group = [&](int group) {
    return FetchMessage<v1::NetworkGroup>(GroupName(task.recipe(), group), context);
  };
  const RowSource source = {context.table(), fetch_group,
                            HoldsAll(task, *share->recipe) ? nullptr : context.picker()};
  HB_ASSIGN_OR_RETURN(share->trainer, ShareTrainer::Load(source, *share->recipe, task.share()));
  return share;
}

absl::Status Unsuited() { return absl::InternalError("a task does not suit its network"); }

absl::Status SetWeights(std::span<const float> weights, LoadedShare& loaded) {
  if (weights.size() != loaded.recipe->shape().size()) return Unsuited();
  loaded.weights.assign(weights.begin(), weights.end());
  return absl::OkStatus();
}

absl::StatusOr<v1::NetworkState> RunSteps(const v1::NetworkTask& task, LoadedShare& loaded,
                                          Stop stop) {
  const Recipe& recipe = *loaded.recipe;
  const Schedule& schedule = recipe.schedule();
  if (LaneCount(task.share()) != schedule.lanes()) return Unsuited();
  HB_ASSIGN_OR_RETURN(TrainingState state, TrainingState::FromMessage(recipe, task.run().state()));
  const int64_t first_step = state.progress.steps();
  while (!state.finished() && !stop()) {
    if (state.EpochIsDue(recipe)) {
      if (!HoldsAll(task, recipe)) break;
      v1::NetworkEvaluation evaluation = loaded.trainer->Evaluate(state.candidate(), stop);
      if (!stop()) HB_RETURN_IF_ERROR(CloseEpoch(recipe, std::move(evaluation), state));
      continue;
    }
    const int64_t step = state.progress.steps();
    if (step - first_step >= task.run().steps()) break;
    if (!HoldsGroup(task.share(), schedule.GroupAt(step))) break;
    loaded.trainer->RunSteps(task.run().steps() - (step - first_step), stop, state);
  }
  return stop() ? v1::NetworkState() : state.ToMessage();
}

absl::StatusOr<v1::NetworkGradient> ComputeGradient(const v1::NetworkTask& task,
                                                    LoadedShare& loaded, Stop stop) {
  const int64_t step = task.gradient().step();
  if (loaded.recipe->perceptron() || step < 0 ||
      !HoldsGroup(task.share(), loaded.recipe->schedule().GroupAt(step))) {
    return Unsuited();
  }
  HB_RETURN_IF_ERROR(SetWeights(task.gradient().weights(), loaded));
  return loaded.trainer->ComputeGradient(loaded.weights, step, stop);
}

}  // namespace

absl::StatusOr<v1::NetworkResult> RunNetworkTask(const v1::NetworkTask& task,
                                                 TaskContext& context) {
  const v1::NetworkShare& share = task.share();
  const std::string key =
      absl::StrCat(task.recipe(), "/", share.group_begin(), "-", share.group_end(), "/",
                   share.lane_begin(), "-", share.lane_end());
  HB_RETURN_IF_ERROR(MakeRoomFor(key, context));
  HB_ASSIGN_OR_RETURN(
      const std::shared_ptr<LoadedShare> loaded,
      context.Cached<LoadedShare>(CacheScope::kJob, key, [&] { return LoadShare(task, context); }));

  absl::MutexLock lock(loaded->mutex);
  const auto stop = [&] { return context.cancelled(); };
  v1::NetworkResult result;
  if (task.has_run()) {
    HB_ASSIGN_OR_RETURN(*result.mutable_state(), RunSteps(task, *loaded, stop));
  } else if (task.has_gradient()) {
    HB_ASSIGN_OR_RETURN(*result.mutable_gradient(), ComputeGradient(task, *loaded, stop));
  } else {
    HB_RETURN_IF_ERROR(SetWeights(task.evaluate().weights(), *loaded));
    *result.mutable_evaluation() = loaded->trainer->Evaluate(loaded->weights, stop);
  }
  if (stop()) return absl::CancelledError("the task was cancelled");
  return result;
}

}  // namespace hornbeam
