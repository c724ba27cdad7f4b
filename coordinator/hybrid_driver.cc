#include "coordinator/hybrid_driver.h"

#include <algorithm>
#include <string>
#include <vector>

#include "coordinator/forest_driver.h"
#include "coordinator/network_driver.h"
#include "core/model/hybrid_gate.h"
#include "core/net/network_predictor.h"
#include "core/table/row_blocks.h"
#include "core/table/row_split.h"
#include "core/tree/pruning.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Rules of up to five tests are easy to read. They get longer only where that beats the network.
constexpr int kShallowDepth = 5;
constexpr int kGreatestDepth = 12;
constexpr std::string_view kTreeCheckpoint = "hybrid-tree";

// The network takes far longer, so a job that resumes in it should not grow the tree again.
absl::StatusOr<v1::Tree> GrowOrResume(JobContext& job, const v1::TreeOptions& options,
                                      const v1::RowSelection& rows) {
  HB_ASSIGN_OR_RETURN(const std::optional<std::string> saved, job.Load(kTreeCheckpoint));
  v1::Tree tree;
  if (saved && tree.ParseFromString(*saved) && ValidateTree(job.table().schema(), tree).ok()) {
    return tree;
  }
  HB_ASSIGN_OR_RETURN(tree, GrowSingleTree(job, options, rows));
  HB_RETURN_IF_ERROR(job.Save(kTreeCheckpoint, tree.SerializeAsString()));
  return tree;
}

// The tree at each depth that is on offer, shallowest first.
std::vector<v1::Tree> ShallowerTrees(const v1::Schema& schema, const v1::Tree& grown) {
  const TreeIndex tree(schema, grown);
  std::vector<v1::Tree> trees;
  for (uint32_t depth = kShallowDepth; depth < tree.height(); ++depth) {
    std::vector<bool> cut(tree.size());
    for (uint32_t node = 0; node < tree.size(); ++node) cut[node] = tree.depth(node) == depth;
    trees.push_back(CutTree(tree, cut));
  }
  trees.push_back(grown);
  return trees;
}

// A gate for each tree, from the validation rows.
absl::StatusOr<std::vector<v1::HybridGate>> ChooseGates(const TableSource& table,
                                                        const v1::RowSelection& selection,
                                                        std::span<const v1::Tree> stored,
                                                        const v1::Network& network) {
  HB_ASSIGN_OR_RETURN(const RowSplit split, SplitRows(table, selection));
  HB_ASSIGN_OR_RETURN(const Column target, table.ReadAll(table.target_column()));
  const NetworkPredictor predictor(table.schema(), network);
  const int classes = ClassCount(table.schema()), width = std::max(classes, 1);
  const auto miss = [&](std::span<const double> vote, uint32_t row) -> double {
    return classes > 0 ? WinningClass(vote) != target.integer(row) : vote[0] - target.number(row);
  };
  std::vector<TreeIndex> trees;
  std::vector<GateChooser> choosers;
  trees.reserve(stored.size());
  for (const v1::Tree& tree : stored)
    choosers.emplace_back(trees.emplace_back(table.schema(), tree));
  HB_RETURN_IF_ERROR(ForEachRowBlock(table, split.validation, [&](size_t first, auto features) {
    const size_t count = features.front().size();
    std::vector<double> votes(count * width);
    predictor.Predict(features, votes);
    ParallelFor(trees.size(), [&](size_t at) {
      for (size_t i = 0; i < count; ++i) {
        const uint32_t row = split.validation[first + i], leaf = trees[at].LeafOf(features, i);
        choosers[at].Add({leaf, split.weight(row), miss(trees[at].Vote(leaf), row),
                          miss(std::span(votes).subspan(i * width, width), row)});
      }
    });
  }));
  std::vector<v1::HybridGate> gates;
  gates.reserve(choosers.size());
  for (const GateChooser& chooser : choosers) gates.push_back(chooser.Choose());
  return gates;
}

}  // namespace

void SetHybridDefaults(const v1::TableInfo& table, v1::TrainOptions& options) {
  v1::TreeOptions& tree = *options.mutable_tree();
  // A smaller leaf would get too few validation rows to prove itself.
  if (!tree.has_min_samples_leaf()) {
    tree.set_min_samples_leaf(std::clamp<int64_t>(table.rows() / 10, 1, 10 * kFewestGateRows));
  }
}

absl::Status TrainHybrid(JobContext& job, const v1::TrainOptions& options,
                         const v1::RowSelection& rows, v1::Model& model) {
  const v1::Schema& schema = job.table().schema();
  v1::TreeOptions growth = options.tree();
  const bool sized = growth.has_max_depth() || growth.has_max_leaves();
  if (!sized) growth.set_max_depth(kGreatestDepth);
  HB_ASSIGN_OR_RETURN(const v1::Tree grown, GrowOrResume(job, growth, rows));
  HB_ASSIGN_OR_RETURN(*model.mutable_network(), TrainNetwork(job, options, rows));

  const std::vector<v1::Tree> trees = sized ? std::vector{grown} : ShallowerTrees(schema, grown);
  HB_ASSIGN_OR_RETURN(const std::vector<v1::HybridGate> gates,
                      ChooseGates(job.table(), rows, trees, model.network()));
  const size_t chosen = FirstGoodEnough(gates, ClassCount(schema) > 0);
  *model.add_trees() = trees[chosen];
  *model.mutable_gate() = gates[chosen];
  return absl::OkStatus();
}

}  // namespace hornbeam
