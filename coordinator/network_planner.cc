#include "coordinator/network_planner.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "core/net/row_store.h"
#include "core/net/share_trainer.h"

namespace hornbeam {
namespace {

// The state's five arrays are in a task, in its result, in use, and on the wire.
constexpr int64_t kCopiesOfWeights = 21;
// A float and a double, in arrays that grow.
constexpr int64_t kBytesPerScoredValue = 20;
// Each pass reads the whole table once an epoch.
constexpr int kMostPasses = 8;
// Rows this few are quicker to load again than to wait for.
constexpr int64_t kSmallShareBytes = 4 << 20;

// Round figures for a current server core and a fast network.
constexpr double kFlopsPerSecond = 150e9;
constexpr double kRoundTripSeconds = 400e-6;
constexpr double kBytesPerSecond = 1e9;
constexpr double kTaskFlops = 50e9;

std::vector<WorkerInfo> WithArithmetic(std::span<const WorkerInfo> workers, uint64_t arithmetic) {
  std::vector<WorkerInfo> kept(workers.begin(), workers.end());
  std::erase_if(kept, [&](const WorkerInfo& worker) { return worker.arithmetic != arithmetic; });
  return kept;
}

bool Fits(const NetworkPlan& plan) { return plan.passes > 0 && plan.passes <= kMostPasses; }

int64_t Mebibytes(int64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; }

}  // namespace

const NetworkPlan::Holder& NetworkPlan::HolderAt(const Schedule& schedule, int64_t step,
                                                 int part) const {
  const auto suits = [&, group = schedule.GroupAt(step)](const Holder& holder) {
    return HoldsGroup(holder.share, group) &&
           holder.share.lane_begin() == part * LaneCount(holder.share);
  };
  const auto first = std::ranges::find_if(holders, suits);
  return first[step % (std::find_if_not(first, holders.end(), suits) - first)];
}

int64_t NetworkPlanner::BytesNeeded(int threads, int parts, int groups) const {
  const int lanes = recipe_.schedule().lanes() / parts;
  const int64_t weights = sizeof(float) * recipe_.shape().size();
  const int64_t kept = ShareTrainer::ScratchBytes(recipe_, lanes) + weights +
                       int64_t{groups} * lanes * recipe_.schedule().block_bytes();
  const int64_t scoring =
      kBytesPerScoredValue * recipe_.message().validation_rows() * (recipe_.classes() + 3);
  const int64_t passing =
      std::max(RowStore::LoadingBytes(table_, threads), scoring) + kCopiesOfWeights * weights;
  // A worker's cache takes no more than three quarters of its memory.
  return kept + std::max(passing, kept / 3 + 4);
}

int NetworkPlanner::GroupsThatFit(const WorkerInfo& worker, int parts) const {
  const auto counts = std::views::iota(1, recipe_.schedule().groups() + 1);
  return std::ranges::partition_point(counts,
                                      [&](int groups) {
                                        return BytesNeeded(worker.threads, parts, groups) <=
                                               worker.memory_bytes;
                                      }) -
         counts.begin();
}

NetworkPlan::Holder NetworkPlanner::Hold(const WorkerInfo& worker, const NetworkPlan& plan,
                                         int part, Range groups) const {
  const Range lanes = Range{0, recipe_.schedule().lanes()}.Part(part, plan.parts);
  NetworkPlan::Holder holder;
  holder.share.set_group_begin(groups.begin);
  holder.share.set_group_end(groups.end);
  holder.share.set_lane_begin(lanes.begin);
  holder.share.set_lane_end(lanes.end);
  // Two tasks with different shares must not be on one worker at once.
  const bool partial = BlockCount(holder.share) < BlockCount(recipe_.schedule().Everything());
  holder.placement = {.worker = worker.id,
                      .arithmetic = worker.arithmetic,
                      .memory_bytes = BytesNeeded(worker.threads, plan.parts, groups.size()),
                      .whole_worker = partial || 2 * lanes.size() > worker.threads};
  return holder;
}

// Every worker has room for a group. Each gets groups in proportion to its room.
void NetworkPlanner::DealGroups(std::span<const WorkerInfo> workers, int part,
                                NetworkPlan& plan) const {
  const int64_t groups = recipe_.schedule().groups();
  int64_t room = 0;
  for (const WorkerInfo& worker : workers) room += GroupsThatFit(worker, plan.parts);
  const int passes = (groups + room - 1) / room;
  plan.passes = std::max(plan.passes, passes);
  const auto boundary = [&](int64_t used) {
    return (groups * used + room * passes - 1) / (room * passes);
  };
  int64_t used = 0;
  Range latest;
  for (int pass = 0; pass < passes; ++pass) {
    for (const WorkerInfo& worker : workers) {
      const int fit = GroupsThatFit(worker, plan.parts);
      const Range dealt{boundary(used), boundary(used + fit)};
      used += fit;
      if (dealt.size() > 0) latest = dealt;
      // Under `spread`, a worker left over takes turns with the one before.
      if (dealt.size() > 0 || (plan.spread && passes == 1 && latest.size() <= fit)) {
        plan.holders.push_back(Hold(worker, plan, part, latest));
      }
    }
  }
}

NetworkPlan NetworkPlanner::LayOut(std::vector<WorkerInfo> workers, bool spread, int parts) const {
  const Schedule& schedule = recipe_.schedule();
  NetworkPlan plan{.spread = spread, .parts = parts};
  std::erase_if(workers, [&](const auto& worker) { return GroupsThatFit(worker, parts) == 0; });
  if (std::ssize(workers) < parts) return plan;
  std::ranges::stable_sort(workers, std::greater(), [&](const WorkerInfo& worker) {
    return std::tuple(GroupsThatFit(worker, parts), std::min(worker.threads, schedule.lanes()),
                      DeriveKey(tie_break_, worker.id));
  });
  const bool one_holds_all = GroupsThatFit(workers[0], parts) == schedule.groups();
  if (one_holds_all && (!spread || asked_ != v1::PLAN_SPREAD)) {
    // More workers than parts would only take turns.
    if (GroupsThatFit(workers[parts - 1], parts) == schedule.groups()) workers.resize(parts);
  }
  for (int part = 0; part < parts; ++part) {
    std::vector<WorkerInfo> team;
    for (size_t i = part; i < workers.size(); i += parts) team.push_back(workers[i]);
    DealGroups(team, part, plan);
  }
  const int64_t bytes = BlockCount(schedule.Everything()) * schedule.block_bytes();
  if (!spread && one_holds_all && bytes <= kSmallShareBytes) {
    plan.holders[0].placement.worker.reset();
  }
  return plan;
}

double NetworkPlanner::RowFlops() const {
  const Shape& shape = recipe_.shape();
  // An indicator's row is added, not multiplied, but at the pace of memory.
  constexpr double kPerWeight = 6, kPerIndicatorWeight = 24, kPerRow = 20'000;
  return kPerWeight * shape.dense_size() +
         kPerIndicatorWeight * shape.categories() * shape.indicator_stride() + kPerRow;
}

double NetworkPlanner::StepSeconds(const NetworkPlan& plan, int threads) const {
  const Schedule& schedule = recipe_.schedule();
  const int lanes_at_once = std::min(threads * plan.parts, schedule.lanes());
  const double computing = RowFlops() * schedule.RowsAt(0) / (kFlopsPerSecond * lanes_at_once);
  if (!plan.spread) return computing;
  const double bytes = sizeof(float) * (recipe_.shape().size() + recipe_.shape().dense_size());
  return computing + kRoundTripSeconds + plan.parts * bytes / kBytesPerSecond;
}

int NetworkPlanner::MostParts(size_t workers) const {
  if (asked_ == v1::PLAN_WHOLE) return 1;
  return std::bit_floor(std::clamp<size_t>(workers, 1, recipe_.schedule().lanes()));
}

NetworkPlan NetworkPlanner::Plan(std::span<const WorkerInfo> workers, uint64_t arithmetic) const {
  const std::vector<WorkerInfo> usable = WithArithmetic(workers, arithmetic);
  const bool must_spread = asked_ == v1::PLAN_SPREAD && !recipe_.perceptron();
  const auto cost = [&](const NetworkPlan& plan) {
    int threads = INT32_MAX;
    for (const NetworkPlan::Holder& holder : plan.holders) {
      const auto worker = std::ranges::find(usable, holder.placement.worker, &WorkerInfo::id);
      threads = std::min(threads, worker == usable.end() ? usable[0].threads : worker->threads);
    }
    return std::pair(plan.passes, must_spread ? -plan.parts : StepSeconds(plan, threads));
  };
  NetworkPlan best = LayOut(usable, must_spread, 1);
  for (int parts = 2; parts <= MostParts(usable.size()); parts *= 2) {
    NetworkPlan plan = LayOut(usable, true, parts);
    if (plan.passes > 0 && (best.passes == 0 || cost(plan) < cost(best))) best = std::move(plan);
  }
  if (best.passes > 0) return best;
  for (int group = 0; group < recipe_.schedule().groups(); ++group) {
    best.holders.push_back(Hold({.arithmetic = arithmetic}, best, 0, {group, group + 1}));
    best.holders.back().placement.worker.reset();
  }
  return best;
}

uint64_t NetworkPlanner::ChooseArithmetic(std::span<const WorkerInfo> workers) const {
  std::map<uint64_t, int> threads;
  for (const WorkerInfo& worker : workers) threads[worker.arithmetic] += worker.threads;
  const auto merit = [&](const auto& kind) {
    return std::pair(Fits(Plan(workers, kind.first)), kind.second);
  };
  return std::ranges::max_element(threads, {}, merit)->first;
}

absl::Status NetworkPlanner::CheckFits(std::span<const WorkerInfo> workers,
                                       uint64_t arithmetic) const {
  if (Fits(Plan(workers, arithmetic))) return absl::OkStatus();
  const std::vector<WorkerInfo> usable = WithArithmetic(workers, arithmetic);
  const int parts = MostParts(usable.size());
  const int teammates = usable.size() / parts;
  const int groups = (recipe_.schedule().groups() + teammates - 1) / teammates;
  const WorkerInfo& least = *std::ranges::min_element(usable, {}, &WorkerInfo::memory_bytes);
  const int64_t needed = BytesNeeded(least.threads, parts, groups);
  return absl::ResourceExhaustedError(absl::StrCat(
      "this network and its rows need ", Mebibytes(needed), " MiB of memory on ",
      usable.size() == 1 ? "the one worker" : absl::StrCat("each of ", usable.size(), " workers"),
      ", ", Mebibytes(needed - least.memory_bytes), " MiB more than is free: raise --memory",
      BytesNeeded(least.threads, parts, 1) <= least.memory_bytes ? " or add workers"
                                                                 : " or make --hidden smaller"));
}

int64_t NetworkPlanner::StepsPerTask() const {
  // An update costs as much as some dozens of rows; moving the state, as a few thousand.
  constexpr int64_t kUpdateRows = 32, kFewestRows = 8192;
  const int64_t rows = std::max<int64_t>(kTaskFlops / RowFlops(), kFewestRows);
  return std::max<int64_t>(rows / (recipe_.schedule().RowsAt(0) + kUpdateRows), 1);
}

}  // namespace hornbeam
