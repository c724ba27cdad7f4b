#include "coordinator/network_driver.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/network_planner.h"
#include "core/model/network_epochs.h"
#include "core/net/dealer.h"
#include "core/net/network_predictor.h"
#include "core/net/optimizer.h"
#include "core/net/survey.h"
#include "core/util/hash.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Fewer weights than this are updated sooner than another thread would start.
constexpr size_t kWeightsPerSlice = 1 << 18;

bool SameWorkers(std::span<const WorkerInfo> a, std::span<const WorkerInfo> b) {
  return std::ranges::equal(a, b, {}, &WorkerInfo::id, &WorkerInfo::id);
}

class NetworkDriver {
 public:
  // The recipe is published, and checkpoints are saved, under a name that ends in `hash`.
  NetworkDriver(JobContext& job, const Recipe& recipe, uint64_t hash)
      : job_(job),
        recipe_(recipe),
        name_(absl::StrCat("network-", absl::Hex(hash))),
        planner_(job.table().info(), recipe, job.plan(), hash) {}

  void Publish(RowSplit split) {
    job_.Publish(name_, recipe_.message().SerializeAsString());
    const Dealer dealer(recipe_, std::move(split));
    for (int group = 0; group < recipe_.schedule().groups(); ++group) {
      job_.Publish(GroupName(name_, group), dealer.Group(group).SerializeAsString());
    }
  }

  void Withdraw() {
    job_.Withdraw(name_);
    for (int group = 0; group < recipe_.schedule().groups(); ++group) {
      job_.Withdraw(GroupName(name_, group));
    }
  }

  absl::StatusOr<v1::Network> Train() {
    HB_ASSIGN_OR_RETURN(const std::optional<std::string> checkpoint, job_.Load(name_));
    HB_RETURN_IF_ERROR(checkpoint ? Resume(*checkpoint) : Start());
    while (!state_.finished()) {
      HB_RETURN_IF_ERROR(Replan());
      HB_RETURN_IF_ERROR(Advance());
      Report();
      if (job_.CheckpointDue()) HB_RETURN_IF_ERROR(SaveCheckpoint());
    }
    return FinishedNetwork(recipe_, state_);
  }

 private:
  absl::Status Start() {
    HB_ASSIGN_OR_RETURN(const std::vector<WorkerInfo> workers, job_.Workers());
    arithmetic_ = planner_.ChooseArithmetic(workers);
    HB_RETURN_IF_ERROR(planner_.CheckFits(workers, arithmetic_));
    state_ = TrainingState::Initial(recipe_);
    Report();
    // After a restart the workers come back one by one. The first must not decide the arithmetic,
    // nor be all that the job is measured against.
    v1::NetworkCheckpoint checkpoint;
    checkpoint.set_arithmetic(arithmetic_);
    return job_.Save(name_, checkpoint.SerializeAsString());
  }

  absl::Status Resume(const std::string& bytes) {
    v1::NetworkCheckpoint checkpoint;
    if (!checkpoint.ParseFromString(bytes)) {
      return absl::DataLossError("the network's checkpoint is damaged");
    }
    arithmetic_ = checkpoint.arithmetic();
    if (checkpoint.has_state()) return SetState(checkpoint.state());
    state_ = TrainingState::Initial(recipe_);
    return absl::OkStatus();
  }

  absl::Status SaveCheckpoint() {
    v1::NetworkCheckpoint checkpoint;
    checkpoint.set_arithmetic(arithmetic_);
    *checkpoint.mutable_state() = state_.ToMessage();
    return job_.Save(name_, checkpoint.SerializeAsString());
  }

  absl::Status SetState(const v1::NetworkState& message) {
    HB_ASSIGN_OR_RETURN(state_, TrainingState::FromMessage(recipe_, message));
    return absl::OkStatus();
  }

  absl::Status Replan() {
    HB_ASSIGN_OR_RETURN(std::vector<WorkerInfo> workers, job_.Workers());
    if (SameWorkers(workers, workers_)) return absl::OkStatus();
    workers_ = std::move(workers);
    plan_ = planner_.Plan(workers_, arithmetic_);
    if (std::ranges::count(workers_, arithmetic_, &WorkerInfo::arithmetic) < workers_.size()) {
      job_.Notice("some workers are left out: their CPUs would train this network to other bits");
    }
    if (plan_.passes > 1) {
      job_.Notice(
          "the rows do not fit in the workers' memory and are read again in every epoch; "
          "more --memory or more workers would be faster");
    }
    return absl::OkStatus();
  }

  absl::Status Advance() {
    if (state_.EpochIsDue(recipe_)) return EndEpoch();
    return plan_.spread ? SpreadStep() : RunSteps();
  }

  TaskId Submit(const NetworkPlan::Holder& holder, v1::NetworkTask work) {
    work.set_recipe(name_);
    *work.mutable_share() = holder.share;
    v1::Task task;
    *task.mutable_network() = std::move(work);
    return job_.Submit(std::move(task), holder.placement);
  }

  absl::Status RunSteps() {
    const int64_t step = state_.progress.steps();
    v1::NetworkTask task;
    *task.mutable_run()->mutable_state() = state_.ToMessage();
    task.mutable_run()->set_steps(planner_.StepsPerTask());
    Submit(plan_.HolderAt(recipe_.schedule(), step, 0), std::move(task));
    HB_ASSIGN_OR_RETURN(const FinishedTask finished, job_.Next());
    HB_RETURN_IF_ERROR(SetState(finished.result.network().state()));
    if (state_.progress.steps() > step) return absl::OkStatus();
    return absl::InternalError("a worker returned a network without training it");
  }

  absl::Status SpreadStep() {
    const int64_t step = state_.progress.steps();
    std::vector<TaskId> ids;
    for (int part = 0; part < plan_.parts; ++part) {
      v1::NetworkTask task;
      task.mutable_gradient()->set_step(step);
      task.mutable_gradient()->mutable_weights()->Add(state_.weights.begin(), state_.weights.end());
      ids.push_back(Submit(plan_.HolderAt(recipe_.schedule(), step, part), std::move(task)));
    }
    while (gradients_.size() < ids.size()) gradients_.emplace_back(recipe_.shape());
    for (size_t i = 0; i < ids.size(); ++i) {
      HB_ASSIGN_OR_RETURN(const FinishedTask finished, job_.Next());
      const size_t part = std::ranges::find(ids, finished.id) - ids.begin();
      if (part == ids.size()) return absl::InternalError("a network's step met another's task");
      HB_RETURN_IF_ERROR(gradients_[part].Load(finished.result.network().gradient()));
    }
    const GradientSum sum({gradients_.data(), ids.size()});
    const size_t slices = std::bit_floor(
        std::clamp<size_t>(recipe_.shape().dense_size() / kWeightsPerSlice, 1, ThreadCount()));
    ParallelFor(slices, [&](size_t slice) { UpdateSlice(recipe_, sum, slice, slices, state_); });
    FinishStep(sum, state_);
    return absl::OkStatus();
  }

  absl::Status EndEpoch() {
    const Floats& weights = state_.candidate();
    size_t tasks = 0;
    // Backwards: a worker that takes several shares in turn holds its last, and needs its first
    // next.
    for (size_t i = recipe_.evaluates() ? plan_.holders.size() : 0; i-- > 0;) {
      const v1::NetworkShare& share = plan_.holders[i].share;
      if (i > 0 && share.group_begin() == plan_.holders[i - 1].share.group_begin() &&
          share.lane_begin() == plan_.holders[i - 1].share.lane_begin()) {
        continue;
      }
      v1::NetworkTask task;
      task.mutable_evaluate()->mutable_weights()->Add(weights.begin(), weights.end());
      Submit(plan_.holders[i], std::move(task));
      ++tasks;
    }
    v1::NetworkEvaluation evaluation;
    for (; tasks > 0; --tasks) {
      HB_ASSIGN_OR_RETURN(const FinishedTask finished, job_.Next());
      evaluation.MergeFrom(finished.result.network().evaluation());
    }
    return CloseEpoch(recipe_, std::move(evaluation), state_);
  }

  void Report() {
    const double epochs = 1.0 * state_.progress.steps() / recipe_.schedule().steps_per_epoch();
    Progress progress{.unit = "epochs",
                      .done = state_.epochs(),
                      .total = recipe_.options().epochs(),
                      .rows = static_cast<int64_t>(epochs * recipe_.message().training_rows())};
    if (state_.epochs() > 0 && !recipe_.perceptron()) {
      const v1::Epoch& latest = *state_.progress.history().epochs().rbegin();
      progress.training_loss = latest.training_loss();
      if (latest.has_validation_loss()) progress.validation_loss = latest.validation_loss();
    }
    job_.Report(progress);
  }

  JobContext& job_;
  const Recipe& recipe_;
  const std::string name_;
  const NetworkPlanner planner_;

  uint64_t arithmetic_ = 0;
  TrainingState state_;
  // The workers that `plan_` was made for.
  std::vector<WorkerInfo> workers_;
  NetworkPlan plan_;
  std::vector<Gradient> gradients_;
};

}  // namespace

absl::StatusOr<v1::Network> TrainNetwork(JobContext& job, const v1::TrainOptions& options,
                                         const v1::RowSelection& rows) {
  HB_ASSIGN_OR_RETURN(RowSplit split, SplitRows(job.table(), rows));
  HB_ASSIGN_OR_RETURN(v1::NetworkRecipe message, SurveyTable(job.table(), options, split));
  const uint64_t hash = Hash64(message.SerializeAsString(), Hash64(rows.SerializeAsString()));
  HB_ASSIGN_OR_RETURN(const std::unique_ptr<const Recipe> recipe,
                      Recipe::Make(job.table().info(), std::move(message)));
  if (recipe->perceptron() && job.plan() == v1::PLAN_SPREAD) {
    job.Notice("a perceptron learns one row at a time, so its steps are not spread");
  }
  NetworkDriver driver(job, *recipe, hash);
  driver.Publish(std::move(split));
  HB_ASSIGN_OR_RETURN(v1::Network network, driver.Train());
  driver.Withdraw();
  HB_RETURN_IF_ERROR(ValidateNetwork(job.table().schema(), network));
  return network;
}

}  // namespace hornbeam
