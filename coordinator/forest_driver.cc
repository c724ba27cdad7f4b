#include "coordinator/forest_driver.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "coordinator/spread_tree.h"
#include "coordinator/tree_planner.h"
#include "core/tree/out_of_bag.h"
#include "core/tree/tree_index.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// A checkpoint is one message, and one is also written whenever this much is waiting for it.
constexpr size_t kCheckpointBytes = 256 << 20;

// The finished trees of a job, with their checkpoints and out-of-bag votes.
class Harvest {
 public:
  Harvest(JobContext& job, int trees) : job_(job), grown_(trees), done_(trees) {}

  absl::Status Restore(const v1::TreeRecipe& recipe) {
    if (recipe.in_forest()) {
      HB_ASSIGN_OR_RETURN(RowSplit rows, SplitRows(job_.table(), recipe.rows()));
      HB_ASSIGN_OR_RETURN(const auto targets, Targets::Read(job_.table(), std::move(rows)));
      votes_.emplace(*targets);
    }
    for (;; ++checkpoints_) {
      HB_ASSIGN_OR_RETURN(const auto bytes, job_.Load(CheckpointName()));
      if (!bytes) break;
      v1::ForestCheckpoint saved;
      if (!saved.ParseFromString(*bytes))
        return absl::DataLossError("a forest's checkpoint is damaged");
      for (v1::GrownTree& grown : *saved.mutable_trees())
        HB_RETURN_IF_ERROR(Keep(std::move(grown)));
      ForgetLeftOutRows();
    }
    Report();
    return absl::OkStatus();
  }

  // Whether a checkpoint was written.
  absl::StatusOr<bool> Add(std::optional<v1::GrownTree> grown) {
    if (grown) {
      HB_RETURN_IF_ERROR(Keep(*std::move(grown)));
      Report();
    }
    if (!job_.keeps_checkpoints()) {
      ForgetLeftOutRows();
      return false;
    }
    const bool due = job_.CheckpointDue();
    is_long_ |= due;
    // A long job's last trees must also outlast the scoring that follows them.
    const bool last = is_long_ && finished_ == std::ssize(done_);
    if (!due && !last && unsaved_bytes_ < kCheckpointBytes) return false;
    if (unsaved_.empty()) return true;
    v1::ForestCheckpoint batch;
    for (const int index : unsaved_) *batch.add_trees() = std::move(grown_[index]);
    HB_RETURN_IF_ERROR(job_.Save(CheckpointName(), batch.SerializeAsString()));
    for (v1::GrownTree& tree : *batch.mutable_trees()) grown_[tree.index()] = std::move(tree);
    ForgetLeftOutRows();
    ++checkpoints_;
    return true;
  }

  std::vector<int> Missing() const {
    std::vector<int> missing;
    for (int index = 0; index < done_.size(); ++index) {
      if (!done_[index]) missing.push_back(index);
    }
    return missing;
  }

  GrownForest Take() {
    GrownForest forest;
    for (v1::GrownTree& grown : grown_) forest.trees.push_back(std::move(*grown.mutable_tree()));
    if (votes_) votes_->Finish(forest.out_of_bag_rows, forest.out_of_bag_votes);
    return forest;
  }

 private:
  std::string CheckpointName() const { return absl::StrCat("trees-", checkpoints_); }

  absl::Status Keep(v1::GrownTree grown) {
    const int index = grown.index();
    if (index < 0 || index >= done_.size() || done_[index]) {
      return absl::DataLossError("a tree was returned that was not asked for");
    }
    HB_RETURN_IF_ERROR(ValidateTree(job_.table().schema(), grown.tree()));
    if (votes_) HB_RETURN_IF_ERROR(votes_->Add(grown));
    unsaved_bytes_ += grown.SpaceUsedLong();
    unsaved_.push_back(index);
    grown_[index] = std::move(grown);
    done_[index] = true;
    ++finished_;
    return absl::OkStatus();
  }

  // Once counted, they are needed only for the next checkpoint.
  void ForgetLeftOutRows() {
    for (const int index : unsaved_) {
      v1::GrownTree bare;
      bare.mutable_tree()->Swap(grown_[index].mutable_tree());
      grown_[index].Swap(&bare);
    }
    unsaved_.clear();
    unsaved_bytes_ = 0;
  }

  void Report() {
    job_.Report({.unit = "trees",
                 .done = finished_,
                 .total = std::ssize(done_),
                 .rows = finished_ * job_.table().rows()});
  }

  JobContext& job_;
  std::vector<v1::GrownTree> grown_;
  std::vector<bool> done_;
  int64_t finished_ = 0;
  std::optional<OutOfBagTally> votes_;
  std::vector<int> unsaved_;
  size_t unsaved_bytes_ = 0;
  int checkpoints_ = 0;
  bool is_long_ = false;
};

absl::Status GrowWholeTrees(JobContext& job, v1::TreeRecipe recipe, const TreePlan& plan,
                            Harvest& harvest) {
  const std::vector<int> missing = harvest.Missing();
  Placement placement = plan.placement;
  placement.whole_worker |= !recipe.in_forest();
  for (const int index : missing) {
    recipe.set_index(index);
    v1::Task task;
    task.mutable_tree()->set_step(v1::TreeTask::STEP_GROW);
    *task.mutable_tree()->mutable_recipe() = recipe;
    job.Submit(std::move(task), placement);
  }
  // Slow trees finish in bursts, whose checkpoint must not wait for the next burst.
  for (size_t left = missing.size(); left > 0;) {
    HB_ASSIGN_OR_RETURN(std::optional<FinishedTask> finished, job.Poll());
    std::optional<v1::GrownTree> grown;
    if (finished) {
      grown = std::move(*finished->result.mutable_tree()->mutable_grown());
      --left;
    }
    HB_RETURN_IF_ERROR(harvest.Add(std::move(grown)).status());
  }
  return absl::OkStatus();
}

// Keeps a few spread trees growing, so that workers search one while another's results travel.
class SpreadForest {
 public:
  SpreadForest(JobContext& job, const TreePlan& plan)
      : job_(job), plan_(plan), columns_(job.table().feature_count()) {}

  absl::Status Grow(v1::TreeRecipe recipe, Harvest& harvest) {
    const std::vector<int> missing = harvest.Missing();
    for (auto next = missing.begin(); next != missing.end() || !growing_.empty();) {
      if (next != missing.end() && growing_.size() < plan_.concurrent_trees) {
        recipe.set_index(*next);
        HB_ASSIGN_OR_RETURN(SpreadTree tree, SpreadTree::Start(job_, recipe));
        growing_.emplace(*next, std::move(tree));
        HB_RETURN_IF_ERROR(SubmitStep(*next++));
        continue;
      }
      HB_ASSIGN_OR_RETURN(std::optional<v1::GrownTree> grown, AwaitResult());
      HB_ASSIGN_OR_RETURN(const bool saving, harvest.Add(std::move(grown)));
      if (!saving) continue;
      for (auto& [index, tree] : growing_) HB_RETURN_IF_ERROR(tree.Checkpoint());
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::optional<v1::GrownTree>> AwaitResult() {
    HB_ASSIGN_OR_RETURN(FinishedTask finished, job_.Next());
    const int index = tree_of_task_.extract(finished.id).mapped();
    SpreadTree& tree = growing_.at(index);
    HB_ASSIGN_OR_RETURN(auto grown, tree.Accept(std::move(*finished.result.mutable_tree())));
    if (grown) {
      growing_.erase(index);
      for (auto& [worker, finished_trees] : to_forget_) finished_trees.push_back(index);
    } else if (!tree.is_waiting()) {
      HB_RETURN_IF_ERROR(SubmitStep(index));
    }
    return grown;
  }

  absl::Status SubmitStep(int index) {
    HB_ASSIGN_OR_RETURN(const std::vector<WorkerInfo> workers, job_.Workers());
    std::vector<WorkerId> able;
    for (const WorkerInfo& worker : workers) {
      if (worker.memory_bytes >= plan_.placement.BytesOn(worker)) able.push_back(worker.id);
    }
    // With none large enough, the tasks wait for one that is.
    const bool placed = !able.empty();
    if (!placed) able.push_back(0);
    columns_.Update(able);
    for (auto& [worker, step] : growing_.at(index).NextTasks(columns_)) {
      const std::vector<int> finished_trees = std::exchange(to_forget_[worker], {});
      step.mutable_finished()->Assign(finished_trees.begin(), finished_trees.end());
      v1::Task task;
      *task.mutable_tree() = std::move(step);
      Placement placement = plan_.placement;
      if (placed) placement.worker = worker;
      tree_of_task_[job_.Submit(std::move(task), placement)] = index;
    }
    return absl::OkStatus();
  }

  JobContext& job_;
  const TreePlan& plan_;
  ColumnShares columns_;
  std::map<int, SpreadTree> growing_;
  absl::flat_hash_map<TaskId, int> tree_of_task_;
  // The finished trees that each worker has not yet heard of.
  absl::flat_hash_map<WorkerId, std::vector<int>> to_forget_;
};

absl::StatusOr<GrownForest> GrowTrees(JobContext& job, const v1::TreeRecipe& recipe, int trees) {
  HB_ASSIGN_OR_RETURN(const TreePlan plan, PlanTrees(job, trees));
  Harvest harvest(job, trees);
  HB_RETURN_IF_ERROR(harvest.Restore(recipe));
  HB_RETURN_IF_ERROR(plan.spread && job.table().feature_count() > 0
                         ? SpreadForest(job, plan).Grow(recipe, harvest)
                         : GrowWholeTrees(job, recipe, plan, harvest));
  return harvest.Take();
}

}  // namespace

absl::StatusOr<v1::Tree> GrowSingleTree(JobContext& job, const v1::TreeOptions& options,
                                        const v1::RowSelection& rows) {
  v1::TreeRecipe recipe;
  *recipe.mutable_options() = options;
  *recipe.mutable_rows() = rows;
  HB_ASSIGN_OR_RETURN(GrownForest forest, GrowTrees(job, recipe, 1));
  return std::move(forest.trees[0]);
}

absl::StatusOr<GrownForest> GrowForest(JobContext& job, const v1::TrainOptions& options,
                                       const v1::RowSelection& rows) {
  v1::TreeRecipe recipe;
  *recipe.mutable_options() = options.tree();
  *recipe.mutable_rows() = rows;
  recipe.set_in_forest(true);
  recipe.set_max_features(options.forest().max_features());
  return GrowTrees(job, recipe, options.forest().trees());
}

}  // namespace hornbeam
