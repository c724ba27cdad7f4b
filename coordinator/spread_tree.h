// The coordinator's part in one tree that grows in rounds. tree_tasks.proto describes the steps.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "coordinator/tree_planner.h"
#include "core/tree/split_queue.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// It waits for nothing itself: the driver runs the tasks of each step and hands back the results.
class SpreadTree {
 public:
  // Carries on from the job's checkpoint of this tree, if there is one.
  static absl::StatusOr<SpreadTree> Start(JobContext& job, v1::TreeRecipe recipe);

  // The next step's tasks. Call it at the start, and whenever Accept has had every result.
  std::vector<std::pair<WorkerId, v1::TreeTask>> NextTasks(const ColumnShares& columns);
  // Returns the tree with the last result of all.
  absl::StatusOr<std::optional<v1::GrownTree>> Accept(v1::TreeResult result);
  bool is_waiting() const { return awaited_ > 0; }

  // Saves the rounds since the last call.
  absl::Status Checkpoint();

 private:
  SpreadTree(JobContext& job, v1::TreeRecipe recipe);

  v1::TreeTask MakeTask() const;
  void StartSearch();
  absl::Status EndSurvey();
  absl::Status EndSearch();
  absl::Status EndBranching();
  absl::Status Publish(v1::TreeRound round);
  std::string CheckpointName() const;

  JobContext* job_;
  v1::TreeRecipe recipe_;
  SplitQueue queue_;
  v1::TreeTask::Step step_ = v1::TreeTask::STEP_UNSPECIFIED;
  size_t awaited_ = 0;
  std::vector<v1::TreeResult> results_;

  std::vector<bool> is_split_ = {false};
  // The nodes that the next search covers, and how far into their orders of columns.
  std::vector<uint32_t> fresh_;
  std::vector<uint32_t> reach_;
  std::vector<SplitQueue::Entry> chosen_;

  uint32_t rounds_ = 0;
  v1::TreeCheckpoint unsaved_;
  int checkpoints_ = 0;
};

}  // namespace hornbeam
