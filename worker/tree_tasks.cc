#include "worker/tree_tasks.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "core/tree/ranked_table.h"
#include "core/tree/spread_growth.h"
#include "core/tree/tree_footprint.h"
#include "core/tree/whole_growth.h"
#include "core/util/parallel.h"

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

std::string ColumnKey(int index) { return absl::StrCat("ranks/", index); }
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
      CacheScope::kTable, ColumnKey(index), [&]() -> absl::StatusOr<std::unique_ptr<RankedColumn>> {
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

// Only growing a tree shows how many leaves it has, so the cache must give way as they come.
// `passing` is what the work at hand needs beside the tree and a thread's workspace.
absl::Status MakeRoom(const v1::TreeTask& task, int64_t leaves, int64_t passing,
                      TaskContext& context) {
  const int64_t rows = context.table().rows(), memory = context.memory_bytes();
  const bool finishing = task.step() == v1::TreeTask::STEP_FINISH;
  const int64_t workspace = finishing ? 0 : ThreadCount() * WorkspaceBytes(rows);
  const int64_t tree = SpreadTreeBytes(rows, leaves) + passing;
  const int64_t overflow = std::max<int64_t>(workspace - (memory - CacheLimit(memory)), 0);
  context.Reweigh(CacheScope::kJob, TreeKey(task.recipe().index()), tree + overflow);
  if (TargetBytes(rows) + tree + workspace <= memory) return absl::OkStatus();

  const int64_t most_leaves =
      std::max(rows / std::max<int64_t>(task.recipe().options().min_samples_leaf(), 1), leaves);
  const int64_t most = TargetBytes(rows) + SpreadTreeBytes(rows, most_leaves) + workspace +
                       std::max(most_leaves * kFinishedLeafBytes, passing);
  return absl::ResourceExhaustedError(absl::StrCat(
      "at ", leaves, " leaves, a tree has outgrown a worker's memory and may need up to ",
      ((most - memory) >> 20) + 1,
      " MiB more; raise --memory, or limit it with --min-samples-leaf or --max-depth"));
}

absl::Status CatchUp(const v1::TreeTask& task, TaskContext& context, TreeState& state)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(state.mutex) {
  // A repeated task can come after a later one.
  if (!state.tree || state.rounds > task.rounds()) {
    state.tree.emplace(context.table().schema(), *state.targets, task.recipe());
    state.rounds = 0;
  }
  for (; state.rounds < task.rounds(); ++state.rounds) {
    if (context.cancelled()) return absl::CancelledError("cancelled");
    HB_ASSIGN_OR_RETURN(const auto bytes,
                        context.Fetch(RoundName(task.recipe().index(), state.rounds)));
    v1::TreeRound round;
    if (!round.ParseFromString(*bytes)) return absl::DataLossError("a tree's round is damaged");
    const int64_t splits = round.branchings_size();
    HB_RETURN_IF_ERROR(
        MakeRoom(task, state.tree->leaves() + splits, splits * OpenNodeBytes(0, 0), context));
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
  const int64_t leaves = state->tree->leaves();
  if (task.step() != v1::TreeTask::STEP_FINISH) {
    const int tried = std::min(task.recipe().max_features(), task.columns_size());
    HB_RETURN_IF_ERROR(
        MakeRoom(task, leaves, task.nodes_size() * OpenNodeBytes(ThreadCount(), tried), context));
    return RunSpreadStep(
        task, *state->tree,
        {.load = [&](int index) { return LoadColumn(index, context); },
         .is_loaded =
             [&](int index) { return context.IsCached(CacheScope::kTable, ColumnKey(index)); }});
  }
  HB_RETURN_IF_ERROR(MakeRoom(task, leaves, leaves * kFinishedLeafBytes, context));
  v1::TreeResult result;
  *result.mutable_grown() = state->tree->Finish();
  return result;
}

}  // namespace hornbeam
