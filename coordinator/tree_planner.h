// Chooses how trees are grown and which worker holds which column. Neither changes the trees.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/job_context.h"

namespace hornbeam {

struct TreePlan {
  bool spread = false;
  // What its tasks need of a worker.
  Placement placement;
  // Under `spread`: how many trees grow at once.
  int concurrent_trees = 1;
};

// Fails, with the memory needed, if no worker has room for the plan asked for.
absl::StatusOr<TreePlan> PlanTrees(const v1::TableInfo& table, int trees, v1::Plan asked,
                                   std::span<const WorkerInfo> workers);

// The same for a job's workers. A job that was accepted before a restart is not refused after it,
// however few or small the first workers back are.
absl::StatusOr<TreePlan> PlanTrees(JobContext& job, int trees);

// Shares the columns out evenly, and moves as few as it can when workers come and go.
class ColumnShares {
 public:
  explicit ColumnShares(int columns) : holders_(columns) {}

  // `workers` must not be empty.
  void Update(std::span<const WorkerId> workers);

  WorkerId holder(int column) const { return holders_[column]; }
  // The workers that hold any, and their columns.
  const std::map<WorkerId, std::vector<uint32_t>>& shares() const { return shares_; }

 private:
  std::vector<WorkerId> workers_;
  std::vector<WorkerId> holders_;
  std::map<WorkerId, std::vector<uint32_t>> shares_;
};

}  // namespace hornbeam
