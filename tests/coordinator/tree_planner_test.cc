// What a plan for trees asks of workers that are unlike the one that it was made for.
#include "coordinator/tree_planner.h"

#include <gtest/gtest.h>

#include "tests/coordinator/test_tables.h"

namespace hornbeam {
namespace {

TEST(TreePlanner, AWorkerWithMoreThreadsIsUsedOnlyIfAPlanOfItsOwnWouldFit) {
  v1::TableInfo table = NoisyTable(1)->info();
  table.set_rows(1'000'000);
  int used = 0, passed_over = 0;
  for (const v1::Plan asked : {v1::PLAN_WHOLE, v1::PLAN_SPREAD}) {
    for (int64_t memory = 64 << 20; memory < int64_t{8} << 30; memory += memory / 8) {
      const WorkerInfo planned[] = {{.threads = 1, .memory_bytes = memory}};
      const WorkerInfo wider[] = {{.threads = 16, .memory_bytes = memory}};
      const absl::StatusOr<TreePlan> plan = PlanTrees(table, 10, asked, planned);
      if (!plan.ok()) continue;
      const bool suits = plan->placement.BytesOn(wider[0]) <= memory;
      ++(suits ? used : passed_over);
      EXPECT_TRUE(!suits || PlanTrees(table, 10, asked, wider).ok()) << memory;
    }
  }
  EXPECT_GT(used, 0);
  EXPECT_GT(passed_over, 0);
}

}  // namespace
}  // namespace hornbeam
