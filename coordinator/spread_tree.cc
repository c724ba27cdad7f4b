#include "coordinator/spread_tree.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/tree/spread_growth.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

absl::Status Mismatch() {
  return absl::DataLossError("a tree task's result does not match the task");
}

}  // namespace

SpreadTree::SpreadTree(JobContext& job, v1::TreeRecipe recipe)
    : job_(&job), recipe_(std::move(recipe)), queue_(recipe_.options(), 1) {}

absl::StatusOr<SpreadTree> SpreadTree::Start(JobContext& job, v1::TreeRecipe recipe) {
  SpreadTree tree(job, std::move(recipe));
  for (;; ++tree.checkpoints_) {
    HB_ASSIGN_OR_RETURN(const auto bytes, job.Load(tree.CheckpointName()));
    if (!bytes) break;
    v1::TreeCheckpoint saved;
    if (!saved.ParseFromString(*bytes))
      return absl::DataLossError("a tree's checkpoint is damaged");
    for (v1::TreeRound& round : *saved.mutable_rounds())
      HB_RETURN_IF_ERROR(tree.Publish(std::move(round)));
  }
  tree.unsaved_.Clear();
  // Searching every leaf again finds the offers that were waiting.
  tree.fresh_.clear();
  for (uint32_t node = 0; node < tree.is_split_.size(); ++node) {
    if (!tree.is_split_[node]) tree.fresh_.push_back(node);
  }
  tree.queue_ = SplitQueue(tree.recipe_.options(), std::ssize(tree.fresh_));
  tree.StartSearch();
  return tree;
}

std::string SpreadTree::CheckpointName() const {
  return absl::StrCat("rounds-", recipe_.index(), "-", checkpoints_);
}

absl::Status SpreadTree::Checkpoint() {
  if (unsaved_.rounds().empty()) return absl::OkStatus();
  HB_RETURN_IF_ERROR(job_->Save(CheckpointName(), unsaved_.SerializeAsString()));
  unsaved_ = {};
  ++checkpoints_;
  return absl::OkStatus();
}

void SpreadTree::StartSearch() {
  step_ = recipe_.in_forest() ? v1::TreeTask::STEP_SURVEY : v1::TreeTask::STEP_SEARCH;
}

v1::TreeTask SpreadTree::MakeTask() const {
  v1::TreeTask task;
  task.set_step(step_);
  *task.mutable_recipe() = recipe_;
  task.set_rounds(rounds_);
  return task;
}

std::vector<std::pair<WorkerId, v1::TreeTask>> SpreadTree::NextTasks(const ColumnShares& columns) {
  std::map<WorkerId, v1::TreeTask> tasks;
  if (step_ == v1::TreeTask::STEP_FINISH) {
    tasks[columns.shares().begin()->first] = MakeTask();
  } else if (step_ == v1::TreeTask::STEP_BRANCH) {
    for (const SplitQueue::Entry& entry : chosen_) {
      const auto [place, added] = tasks.try_emplace(columns.holder(entry.column));
      if (added) place->second = MakeTask();
      place->second.add_nodes(entry.node);
      place->second.add_columns(entry.column);
    }
  } else {
    for (const auto& [worker, held] : columns.shares()) {
      v1::TreeTask& task = tasks[worker] = MakeTask();
      task.mutable_nodes()->Assign(fresh_.begin(), fresh_.end());
      task.mutable_columns()->Assign(held.begin(), held.end());
      task.mutable_reach()->Assign(reach_.begin(), reach_.end());
    }
  }
  awaited_ = tasks.size();
  results_.clear();
  return {std::move_iterator(tasks.begin()), std::move_iterator(tasks.end())};
}

absl::StatusOr<std::optional<v1::GrownTree>> SpreadTree::Accept(v1::TreeResult result) {
  --awaited_;
  if (step_ == v1::TreeTask::STEP_FINISH) {
    for (uint32_t round = 0; round < rounds_; ++round)
      job_->Withdraw(RoundName(recipe_.index(), round));
    return std::move(*result.mutable_grown());
  }
  results_.push_back(std::move(result));
  if (awaited_ == 0) {
    HB_RETURN_IF_ERROR(step_ == v1::TreeTask::STEP_SURVEY   ? EndSurvey()
                       : step_ == v1::TreeTask::STEP_SEARCH ? EndSearch()
                                                            : EndBranching());
  }
  return std::nullopt;
}

// Each node goes as far as the last of the first `max_features` columns that vary in it.
absl::Status SpreadTree::EndSurvey() {
  std::vector<const uint32_t*> next;
  for (const v1::TreeResult& result : results_) {
    const auto& counts = result.position_count();
    if (counts.size() != fresh_.size() ||
        std::accumulate(counts.begin(), counts.end(), int64_t{0}) != result.positions_size()) {
      return Mismatch();
    }
    next.push_back(result.positions().data());
  }
  std::vector<uint32_t> varied, positions;
  for (size_t i = 0; i < fresh_.size(); ++i) {
    positions.clear();
    for (size_t r = 0; r < results_.size(); ++r) {
      positions.insert(positions.end(), next[r], next[r] + results_[r].position_count(i));
      next[r] += results_[r].position_count(i);
    }
    if (positions.empty()) continue;
    std::ranges::sort(positions);
    varied.push_back(fresh_[i]);
    reach_.push_back(positions[std::min<size_t>(positions.size(), recipe_.max_features()) - 1] + 1);
  }
  fresh_ = std::move(varied);
  step_ = v1::TreeTask::STEP_SEARCH;
  if (!fresh_.empty()) return absl::OkStatus();
  results_.clear();
  return EndSearch();
}

absl::Status SpreadTree::EndSearch() {
  google::protobuf::RepeatedPtrField<v1::SplitOffer> offers;
  for (const v1::TreeResult& result : results_) offers.MergeFrom(result.offers());
  KeepBestOffers(offers);
  for (const v1::SplitOffer& offer : offers) {
    if (!std::ranges::binary_search(fresh_, offer.node()) || offer.children() < 2 ||
        offer.column() >= job_->table().feature_count()) {
      return Mismatch();
    }
    if (offer.worthwhile())
      queue_.Push({offer.node(), offer.column(), offer.children(), offer.gain()});
  }
  fresh_.clear();
  reach_.clear();
  chosen_ = queue_.Take();
  step_ = chosen_.empty() ? v1::TreeTask::STEP_FINISH : v1::TreeTask::STEP_BRANCH;
  return absl::OkStatus();
}

absl::Status SpreadTree::EndBranching() {
  v1::TreeRound round;
  auto& branchings = *round.mutable_branchings();
  for (v1::TreeResult& result : results_) {
    for (v1::Branching& test : *result.mutable_round()->mutable_branchings()) {
      branchings.Add(std::move(test));
    }
  }
  std::sort(branchings.pointer_begin(), branchings.pointer_end(),
            [](const v1::Branching* a, const v1::Branching* b) { return a->node() < b->node(); });
  if (!std::ranges::equal(branchings, chosen_, [](const v1::Branching& test, const auto& entry) {
        return test.node() == entry.node && test.children() == entry.children;
      })) {
    return Mismatch();
  }
  StartSearch();
  return Publish(std::move(round));
}

absl::Status SpreadTree::Publish(v1::TreeRound round) {
  for (const v1::Branching& test : round.branchings()) {
    if (test.node() >= is_split_.size() || test.children() > job_->table().rows())
      return Mismatch();
    is_split_[test.node()] = true;
    for (uint32_t i = 0; i < test.children(); ++i) {
      fresh_.push_back(is_split_.size());
      is_split_.push_back(false);
    }
  }
  job_->Publish(RoundName(recipe_.index(), rounds_++), round.SerializeAsString());
  if (job_->keeps_checkpoints()) *unsaved_.add_rounds() = std::move(round);
  return absl::OkStatus();
}

}  // namespace hornbeam
