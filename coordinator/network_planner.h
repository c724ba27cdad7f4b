// Decides which workers hold which of a network's rows. Nothing decided here reaches the model.
//
// Under `whole`, the worker that holds the next group runs its steps, and the state moves on to the
// next holder. Under `spread`, each step's lanes are cut into parts, and a holder of each part
// computes its gradient. Rows that do not fit are read again in every epoch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "coordinator/job_context.h"
#include "core/net/recipe.h"

namespace hornbeam {

struct NetworkPlan {
  struct Holder {
    v1::NetworkShare share;
    Placement placement;
  };

  // A holder of the part at `step`. Holders of the same share take turns.
  const Holder& HolderAt(const Schedule& schedule, int64_t step, int part) const;

  bool spread = false;
  int parts = 1;
  // Those of one share are next to each other.
  std::vector<Holder> holders;
  // The most shares that one worker takes in turn; 0 if no connected worker can take any.
  int passes = 0;
};

// Its arguments must outlive it.
class NetworkPlanner {
 public:
  // `tie_break` differs between jobs, so that they do not all pick one worker.
  NetworkPlanner(const v1::TableInfo& table, const Recipe& recipe, v1::Plan asked,
                 uint64_t tie_break)
      : table_(table), recipe_(recipe), asked_(asked), tie_break_(tie_break) {}

  // The arithmetic of the workers that can do most for the job.
  uint64_t ChooseArithmetic(std::span<const WorkerInfo> workers) const;

  // Uses only workers with `arithmetic`. If none will do, the plan's tasks wait for one that does.
  NetworkPlan Plan(std::span<const WorkerInfo> workers, uint64_t arithmetic) const;

  // Refuses, with the memory that it needs, a job that would mostly be reading rows again.
  absl::Status CheckFits(std::span<const WorkerInfo> workers, uint64_t arithmetic) const;

  // Enough steps to hide the cost of moving the state, and few enough to lose little to a failure.
  int64_t StepsPerTask() const;

 private:
  int64_t BytesNeeded(int threads, int parts, int groups) const;
  int GroupsThatFit(const WorkerInfo& worker, int parts) const;
  NetworkPlan::Holder Hold(const WorkerInfo& worker, const NetworkPlan& plan, int part,
                           Range groups) const;
  void DealGroups(std::span<const WorkerInfo> workers, int part, NetworkPlan& plan) const;
  NetworkPlan LayOut(std::vector<WorkerInfo> workers, bool spread, int parts) const;
  double RowFlops() const;
  double StepSeconds(const NetworkPlan& plan, int threads) const;
  int MostParts(size_t workers) const;

  const v1::TableInfo& table_;
  const Recipe& recipe_;
  v1::Plan asked_;
  uint64_t tie_break_;
};

}  // namespace hornbeam
