#include "worker/tree_tasks.h"

#include <memory>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "core/tree/ranked_table.h"
#include "core/tree/spread_growth.h"
#include "core/tree/tree_footprint.h"
#include "core/tree/whole_growth.h"

namespace hornbeam {
namespace {

// A growing tree as of some round. It is only a cache: the published rounds can rebuild it.
struct TreeState {
  size_t bytes() const { return GrowingTreeBytes(targets->table_rows); }

  std::shared_ptr<const Targets> targets;
  absl::Mutex mutex;
  std::optional<GrowingTree> tree ABSL_GUARDED_BY(mutex);
  uint32_t rounds ABSL_GUARDED_BY(mutex) = 0;
};

std::string TreeKey(int index) { return absl::StrCat("tree/", index); }

absl::StatusOr<std::shared_ptr<Targets>> LoadTargets(const v1::TreeRecipe& recipe,
                                                     TaskContext& context) {
  return context.Cached<Targets>(
      CacheScope::kJob, "targets", [&]() -> absl::StatusOr<std::unique_ptr<Targets>> {
        HB_ASSIGN_OR_RETURN(RowSplit rows, SplitRows(context.table(), recipe.rows()));
        return Targets::Read(context.table(), std::move(rows));
      });
}

absl::StatusOr<std::shared_ptr<const RankedColumn>> LoadColumn(int index, TaskContext& context) {
  if (context.cancelled()) return absl::CancelledError("cancelled");
  const TableSource& table = context.table();
  return context.Cached<RankedColumn>(
      CacheScope::kTable, absl::StrCat("ranks/", index),
      [&]() -> absl::StatusOr<std::unique_ptr<RankedColumn>> {
        HB_ASSIGN_OR_RETURN(const Column column, table.ReadAll(index));
        return std::make_unique<RankedColumn>(column, table.schema().features(index).type());
      });
}

absl::StatusOr<v1::TreeResult> Grow(const v1::TreeRecipe& recipe, TaskContext& context) {
  HB_ASSIGN_OR_RETURN(const auto table,
                      context.Cached<RankedTable>(CacheScope::kTable, "ranks", [&] {
                        return RankedTable::Build(context.table());
                      }));
  HB_ASSIGN_OR_RETURN(const auto targets, LoadTargets(recipe, context));
  v1::TreeResult result;
  const auto cancelled = [&] { return context.cancelled(); };
  HB_ASSIGN_OR_RETURN(*result.mutable_grown(),
                      GrowWhole({context.table().schema(), *table, *targets, recipe, cancelled}));
  return result;
}

absl::Status CatchUp(const v1::TreeTask& task, TaskContext& context, TreeState& state)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(state.mutex) {
  // A repeated task can come after a later one.
  if (!state.tree || state.rounds > task.rounds()) {
    state.tree.emplace(context.table().schema(), *state.targets, task.recipe());
    state.rounds = 0;
  }
  for (; state.rounds < task.rounds(); ++state.rounds) {
    HB_ASSIGN_OR_RETURN(const auto bytes,
                        context.Fetch(RoundName(task.recipe().index(), state.rounds)));
    v1::TreeRound round;
    if (!round.ParseFromString(*bytes)) return absl::DataLossError("a tree's round is damaged");
    if (absl::Status applied = ApplyRound(std::move(round), *state.tree); !applied.ok()) {
      state.tree.reset();
      return applied;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::TreeResult> RunTreeTask(const v1::TreeTask& task, TaskContext& context) {
  if (task.step() == v1::TreeTask::STEP_GROW) return Grow(task.recipe(), context);
  for (const int index : task.finished()) context.Forget(CacheScope::kJob, TreeKey(index));
  HB_ASSIGN_OR_RETURN(const auto targets, LoadTargets(task.recipe(), context));
  HB_ASSIGN_OR_RETURN(const auto state, context.Cached<TreeState>(
                                            CacheScope::kJob, TreeKey(task.recipe().index()),
                                            [&]() -> absl::StatusOr<std::unique_ptr<TreeState>> {
                                              return std::make_unique<TreeState>(targets);
                                            }));
  const absl::MutexLock lock(state->mutex);
  HB_RETURN_IF_ERROR(CatchUp(task, context, *state));
  if (task.step() != v1::TreeTask::STEP_FINISH) {
    return RunSpreadStep(task, *state->tree, [&](int index) { return LoadColumn(index, context); });
  }
  v1::TreeResult result;
  *result.mutable_grown() = state->tree->Finish();
  return result;
}

}  // namespace hornbeam
