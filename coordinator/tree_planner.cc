#include "coordinator/tree_planner.h"

#include <algorithm>
#include <sstream>

#include "core/tree/tree_footprint.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// A level of one tree is worth two round trips from about this many cells.
constexpr int64_t kLeastCellsToSpread = 4'000'000;
constexpr int kMostConcurrentTrees = 4;

// The workers that a job was first planned for: a line for each, with its threads and its memory.
constexpr char kWorkersCheckpoint[] = "tree-workers";

std::string SizesText(std::span<const WorkerInfo> workers) {
  std::string text;
  for (const WorkerInfo& worker : workers) {
    absl::StrAppend(&text, worker.threads, " ", worker.memory_bytes, "\n");
  }
  return text;
}

std::vector<WorkerInfo> ParseSizes(const std::string& text) {
  std::vector<WorkerInfo> workers;
  std::istringstream lines(text);
  for (WorkerInfo worker; lines >> worker.threads >> worker.memory_bytes;)
    workers.push_back(worker);
  return workers;
}

absl::Status TooSmall(std::string_view plan, int64_t needed, int64_t largest) {
  return absl::ResourceExhaustedError(
      absl::StrCat("growing trees on this table", plan, " needs a worker with ", (needed >> 20) + 1,
                   " MiB for its tasks, and the largest has ", largest >> 20,
                   " MiB; raise a worker's --memory"));
}

}  // namespace

absl::StatusOr<TreePlan> PlanTrees(const v1::TableInfo& table, int trees, v1::Plan asked,
                                   std::span<const WorkerInfo> workers) {
  const int64_t rows = table.rows();
  const WorkerInfo largest = std::ranges::max(workers, {}, &WorkerInfo::memory_bytes);
  int64_t all_columns = 0, widest_column = 0;
  for (const v1::ColumnSpec& spec : table.schema().features()) {
    all_columns += RankedColumnBytes(spec, rows, 2);
    widest_column = std::max(widest_column, RankedColumnBytes(spec, rows, 1));
  }
  const int64_t workspace = largest.threads * WorkspaceBytes(rows);
  const int64_t base = TargetBytes(rows) + GrowingTreeBytes(rows) + workspace;
  const int64_t share = all_columns / std::ssize(workers);
  const int64_t for_whole = base + all_columns + largest.threads * WholeTreeExtraBytes(rows);
  // Columns that do not all fit take turns in the cache, which leaves tasks a quarter of the
  // memory.
  const int64_t for_spread =
      std::max(base + largest.threads * widest_column, std::min(base + share, 4 * workspace));

  const bool whole_fits = for_whole <= largest.memory_bytes;
  const bool worth_spreading = trees == 1 && workers.size() > 1 &&
                               rows * table.schema().features_size() >= kLeastCellsToSpread;
  if (asked == v1::PLAN_WHOLE || (asked != v1::PLAN_SPREAD && whole_fits && !worth_spreading)) {
    if (!whole_fits) return TooSmall(" with --plan whole", for_whole, largest.memory_bytes);
    const int64_t for_all_threads = for_whole + (largest.threads - 1) * GrowingTreeBytes(rows);
    const bool tight = for_all_threads > largest.memory_bytes;
    return TreePlan{.placement = {.memory_bytes = tight ? for_whole : for_all_threads,
                                  .whole_worker = tight,
                                  .threads = largest.threads,
                                  .further_thread_bytes = WorkspaceBytes(rows) +
                                                          WholeTreeExtraBytes(rows) +
                                                          (tight ? 0 : GrowingTreeBytes(rows))}};
  }
  if (for_spread > largest.memory_bytes) return TooSmall("", for_spread, largest.memory_bytes);
  // Further trees get only the room that the columns leave.
  const int64_t spare = largest.memory_bytes - base - share;
  const int64_t further =
      std::clamp<int64_t>(spare / GrowingTreeBytes(rows), 0, kMostConcurrentTrees - 1);
  return TreePlan{.spread = true,
                  .placement = {.memory_bytes = for_spread,
                                .whole_worker = true,
                                .threads = largest.threads,
                                .further_thread_bytes = std::max(
                                    WorkspaceBytes(rows) + widest_column,
                                    for_spread < base + share ? 4 * WorkspaceBytes(rows) : 0)},
                  .concurrent_trees = 1 + static_cast<int>(further)};
}

absl::StatusOr<TreePlan> PlanTrees(JobContext& job, int trees) {
  HB_ASSIGN_OR_RETURN(const std::vector<WorkerInfo> workers, job.Workers());
  HB_ASSIGN_OR_RETURN(const std::optional<std::string> saved, job.Load(kWorkersCheckpoint));
  absl::StatusOr<TreePlan> fresh = PlanTrees(job.table().info(), trees, job.plan(), workers);
  const std::vector<WorkerInfo> earlier = ParseSizes(saved.value_or(""));
  if (earlier.empty()) {
    if (fresh.ok()) HB_RETURN_IF_ERROR(job.Save(kWorkersCheckpoint, SizesText(workers)));
    return fresh;
  }
  // The first plan stays where it can, as only a spread tree goes on from a spread tree's levels.
  absl::StatusOr<TreePlan> first = PlanTrees(job.table().info(), trees, job.plan(), earlier);
  const bool can_stay = first.ok() && std::ranges::any_of(workers, [&](const WorkerInfo& worker) {
                          return first->placement.BytesOn(worker) <= worker.memory_bytes;
                        });
  return can_stay || !fresh.ok() ? first : fresh;
}

void ColumnShares::Update(std::span<const WorkerId> workers) {
  if (std::ranges::equal(workers, workers_)) return;
  const bool first = workers_.empty();
  workers_.assign(workers.begin(), workers.end());
  shares_.clear();
  for (const WorkerId worker : workers) shares_[worker];
  std::vector<uint32_t> homeless;
  for (uint32_t column = 0; column < holders_.size(); ++column) {
    const auto share = shares_.find(holders_[column]);
    const bool stays =
        !first && share != shares_.end() && share->second.size() < holders_.size() / workers.size();
    (stays ? share->second : homeless).push_back(column);
  }
  for (const uint32_t column : homeless) {
    const auto share =
        std::ranges::min_element(shares_, {}, [](const auto& s) { return s.second.size(); });
    share->second.push_back(column);
    holders_[column] = share->first;
  }
  std::erase_if(shares_, [](const auto& share) { return share.second.empty(); });
}

}  // namespace hornbeam
