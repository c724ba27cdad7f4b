#include "core/tree/spread_growth.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "core/tree/branching.h"
#include "core/tree/column_order.h"
#include "core/tree/split_search.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// A node that tries a column: its index in the task, and the column's position in its order.
struct Trial {
  uint32_t node;
  uint32_t position;
};

// The trials of each column that has any.
using Trials = std::map<uint32_t, std::vector<Trial>>;

bool Beats(const v1::SplitOffer& offer, const v1::SplitOffer& other) {
  return other.children() == 0 || offer.score() > other.score() ||
         (offer.score() == other.score() && offer.position() < other.position());
}

class Step {
 public:
  Step(const v1::TreeTask& task, const GrowingTree& tree, const ColumnSource& source)
      : task_(task), tree_(tree), rules_(tree.rules()), source_(source), stats_(task.nodes_size()) {
    Summarizer summarizer(rules_.bag());
    for (uint32_t i = 0; i < stats_.size(); ++i) {
      summarizer.Summarize(NodeAt(i).samples, stats_[i]);
      if (rules_.MaySplit(NodeAt(i), stats_[i])) open_.push_back(i);
    }
  }

  absl::StatusOr<v1::TreeResult> Survey() const {
    // A bit for each of the task's columns and nodes: the column varies in the node.
    std::vector<std::vector<bool>> varies(rules_.columns());
    HB_RETURN_IF_ERROR(
        ForEachColumn(Held(), [&](size_t, uint32_t index, const RankedColumn& column) {
          varies[index].resize(stats_.size());
          for (const uint32_t i : open_)
            varies[index][i] = !IsConstant(NodeAt(i).samples, column.keys());
        }));
    v1::TreeResult result;
    result.mutable_position_count()->resize(stats_.size(), 0);
    const ColumnOrder orders(rules_.columns(), rules_.recipe());
    for (const uint32_t i : open_) {
      int found = 0;
      const std::span<const uint32_t> order = orders.Of(NodeAt(i).path);
      for (uint32_t position = 0; found < rules_.columns_tried() && position < order.size();
           ++position) {
        const std::vector<bool>& column = varies[order[position]];
        if (column.empty() || !column[i]) continue;
        result.add_positions(position);
        ++found;
      }
      result.set_position_count(i, found);
    }
    return result;
  }

  absl::StatusOr<v1::TreeResult> Search() const {
    const bool shuffled = rules_.recipe().in_forest();
    const Trials trials = shuffled ? ShuffledTrials() : Trials();
    // For each thread, each node's best offer; one with no children is none.
    std::vector<std::vector<v1::SplitOffer>> offers(ThreadCount());
    std::vector<std::unique_ptr<SplitSearch>> searches(ThreadCount());
    const auto search_column = [&](size_t thread, uint32_t index, const RankedColumn& column) {
      if (!searches[thread]) {
        searches[thread] = std::make_unique<SplitSearch>(rules_.bag(), rules_.recipe().options());
        offers[thread].resize(stats_.size());
      }
      Cut cut;
      const auto run = [&](Trial trial) {
        v1::SplitOffer& best = offers[thread][trial.node];
        cut.Clear();
        searches[thread]->StartNode(NodeAt(trial.node).samples, stats_[trial.node]);
        searches[thread]->Try(column, index, cut);
        if (!cut.found() || (best.children() > 0 && cut.score < best.score())) return;
        if (const v1::SplitOffer offer = OfferOf(trial, cut, column); Beats(offer, best))
          best = offer;
      };
      if (shuffled) {
        for (const Trial trial : trials.at(index)) run(trial);
      } else {
        for (const uint32_t i : open_) run({i, index});
      }
    };
    HB_RETURN_IF_ERROR(ForEachColumn(shuffled ? ColumnsOf(trials) : Held(), search_column));

    v1::TreeResult result;
    for (const std::vector<v1::SplitOffer>& some : offers) {
      for (const v1::SplitOffer& offer : some) {
        if (offer.children() > 0) *result.add_offers() = offer;
      }
    }
    KeepBestOffers(*result.mutable_offers());
    return result;
  }

  // Searches each node's winning column again, so that no task depends on what another left behind.
  absl::StatusOr<v1::TreeResult> Branch() const {
    Trials trials;
    v1::TreeResult result;
    for (const uint32_t i : open_) trials[task_.columns(i)].push_back({i, 0});
    for (const uint32_t node : task_.nodes())
      result.mutable_round()->add_branchings()->set_node(node);
    auto& branchings = *result.mutable_round()->mutable_branchings();
    HB_RETURN_IF_ERROR(
        ForEachColumn(ColumnsOf(trials), [&](size_t, uint32_t index, const RankedColumn& column) {
          SplitSearch search(rules_.bag(), rules_.recipe().options());
          Brancher brancher(rules_.recipe(), rules_.bag());
          for (const Trial trial : trials.at(index)) {
            const Node& node = NodeAt(trial.node);
            Cut cut;
            search.StartNode(node.samples, stats_[trial.node]);
            search.Try(column, index, cut);
            if (!cut.found()) continue;
            v1::Branching& test = branchings[trial.node];
            brancher.Describe(node, cut, column, test);
            test.set_node(task_.nodes(trial.node));
          }
        }));
    return result;
  }

 private:
  const Node& NodeAt(uint32_t i) const { return tree_.node(task_.nodes(i)); }

  std::vector<uint32_t> Held() const {
    if (open_.empty()) return {};
    return {task_.columns().begin(), task_.columns().end()};
  }

  static std::vector<uint32_t> ColumnsOf(const Trials& trials) {
    std::vector<uint32_t> columns;
    for (const auto& entry : trials) columns.push_back(entry.first);
    return columns;
  }

  Trials ShuffledTrials() const {
    std::vector<bool> held(rules_.columns());
    for (const uint32_t column : task_.columns()) held[column] = true;
    Trials trials;
    const ColumnOrder orders(rules_.columns(), rules_.recipe());
    for (const uint32_t i : open_) {
      const std::span<const uint32_t> order = orders.Of(NodeAt(i).path);
      for (uint32_t position = 0; position < task_.reach(i) && position < order.size();
           ++position) {
        if (held[order[position]]) trials[order[position]].push_back({i, position});
      }
    }
    return trials;
  }

  v1::SplitOffer OfferOf(Trial trial, const Cut& cut, const RankedColumn& column) const {
    v1::SplitOffer offer;
    offer.set_node(task_.nodes(trial.node));
    offer.set_column(cut.column);
    offer.set_position(trial.position);
    offer.set_score(cut.score);
    offer.set_gain(rules_.GainInTree(cut, NodeAt(trial.node)));
    offer.set_worthwhile(rules_.IsWorthwhile(cut, NodeAt(trial.node), stats_[trial.node]));
    offer.set_children(cut.children(column));
    return offer;
  }

  // Calls body(thread, index, column), where no two calls at once have the same `thread`.
  absl::Status ForEachColumn(
      std::vector<uint32_t> columns,
      absl::FunctionRef<void(size_t, uint32_t, const RankedColumn&)> body) const {
    // In a fixed order, columns that take turns in memory would each be dropped just before their
    // use.
    std::ranges::stable_partition(columns, std::cref(source_.is_loaded));
    std::atomic<size_t> next = 0;
    const size_t threads = std::min<size_t>(ThreadCount(), columns.size());
    return ParallelForStatus(threads, [&](size_t thread) -> absl::Status {
      for (size_t i = next++; i < columns.size(); i = next++) {
        HB_ASSIGN_OR_RETURN(const auto column, source_.load(columns[i]));
        body(thread, columns[i], *column);
      }
      return absl::OkStatus();
    });
  }

  const v1::TreeTask& task_;
  const GrowingTree& tree_;
  const TreeRules& rules_;
  const ColumnSource& source_;
  std::vector<NodeStats> stats_;
  // The task's nodes that may be split.
  std::vector<uint32_t> open_;
};

absl::Status CheckStep(const v1::TreeTask& task, const GrowingTree& tree) {
  const bool paired = task.step() == v1::TreeTask::STEP_BRANCH;
  const bool surveyed = task.step() == v1::TreeTask::STEP_SEARCH && task.recipe().in_forest();
  const auto all_below = [](const auto& values, uint32_t bound) {
    return std::ranges::all_of(values, [=](uint32_t value) { return value < bound; });
  };
  if (!all_below(task.nodes(), tree.size()) || !all_below(task.columns(), tree.rules().columns()) ||
      std::ranges::any_of(task.nodes(), [&](uint32_t node) { return tree.is_split(node); }) ||
      (paired && task.columns_size() != task.nodes_size()) ||
      (surveyed && task.reach_size() != task.nodes_size())) {
    return BadInput("a task does not match its tree");
  }
  return absl::OkStatus();
}

}  // namespace

void KeepBestOffers(google::protobuf::RepeatedPtrField<v1::SplitOffer>& offers) {
  std::sort(offers.pointer_begin(), offers.pointer_end(),
            [](const v1::SplitOffer* a, const v1::SplitOffer* b) {
              return a->node() != b->node() ? a->node() < b->node() : Beats(*a, *b);
            });
  offers.erase(std::ranges::unique(offers, {}, &v1::SplitOffer::node).begin(), offers.end());
}

absl::Status ApplyRound(v1::TreeRound round, GrowingTree& tree) {
  Brancher brancher(tree.rules().recipe(), tree.rules().bag());
  for (v1::Branching& test : *round.mutable_branchings()) {
    if (test.node() >= tree.size() || tree.is_split(test.node()) ||
        test.column() >= tree.rules().columns()) {
      return BadInput("a split does not match its tree");
    }
    const Node node = tree.node(test.node());
    HB_ASSIGN_OR_RETURN(const std::span<const Node> children, brancher.Apply(node, test));
    if (std::ranges::any_of(children, [](const Node& child) { return child.samples.empty(); })) {
      return BadInput("a split leaves a child with no rows");
    }
    tree.Split(std::move(test), children);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::TreeResult> RunSpreadStep(const v1::TreeTask& task, const GrowingTree& tree,
                                             const ColumnSource& source) {
  HB_RETURN_IF_ERROR(CheckStep(task, tree));
  const Step step(task, tree, source);
  if (task.step() == v1::TreeTask::STEP_SURVEY) return step.Survey();
  if (task.step() == v1::TreeTask::STEP_SEARCH) return step.Search();
  if (task.step() == v1::TreeTask::STEP_BRANCH) return step.Branch();
  return BadInput("a tree task has no known step");
}

}  // namespace hornbeam
