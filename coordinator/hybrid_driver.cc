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
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Rules of up to this many tests can still be read out.
constexpr int kShallowDepth = 5;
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

absl::StatusOr<std::vector<GateRow>> JudgeBothParts(const TableSource& table,
                                                    const v1::RowSelection& selection,
                                                    const TreeIndex& tree,
                                                    const v1::Network& network) {
  HB_ASSIGN_OR_RETURN(const RowSplit split, SplitRows(table, selection));
  HB_ASSIGN_OR_RETURN(const Column target, table.ReadAll(table.target_column()));
  const NetworkPredictor predictor(table.schema(), network);
  const int classes = ClassCount(table.schema()), width = std::max(classes, 1);
  const auto miss = [&](std::span<const double> vote, uint32_t row) -> double {
    return classes > 0 ? WinningClass(vote) != target.integer(row) : vote[0] - target.number(row);
  };
  std::vector<GateRow> judged;
  HB_RETURN_IF_ERROR(ForEachRowBlock(table, split.validation, [&](size_t first, auto features) {
    const std::vector<uint32_t> leaves = tree.LeavesOf(features, features.front().size());
    std::vector<double> votes(leaves.size() * width);
    predictor.Predict(features, votes);
    for (size_t i = 0; i < leaves.size(); ++i) {
      const uint32_t row = split.validation[first + i];
      judged.push_back({leaves[i], split.weight(row), miss(tree.Vote(leaves[i]), row),
                        miss(std::span(votes).subspan(i * width, width), row)});
    }
  }));
  return judged;
}

}  // namespace

void SetHybridDefaults(const v1::TableInfo& table, v1::TrainOptions& options) {
  v1::TreeOptions& tree = *options.mutable_tree();
  if (!tree.has_max_depth() && !tree.has_max_leaves()) tree.set_max_depth(kShallowDepth);
  // A smaller leaf would get too few validation rows to prove itself.
  if (!tree.has_min_samples_leaf()) {
    tree.set_min_samples_leaf(std::clamp<int64_t>(table.rows() / 10, 1, 10 * kFewestGateRows));
  }
}

absl::Status TrainHybrid(JobContext& job, const v1::TrainOptions& options,
                         const v1::RowSelection& rows, v1::Model& model) {
  HB_ASSIGN_OR_RETURN(*model.add_trees(), GrowOrResume(job, options.tree(), rows));
  HB_ASSIGN_OR_RETURN(*model.mutable_network(), TrainNetwork(job, options, rows));
  const TreeIndex tree(job.table().schema(), model.trees(0));
  HB_ASSIGN_OR_RETURN(const std::vector<GateRow> judged,
                      JudgeBothParts(job.table(), rows, tree, model.network()));
  *model.mutable_gate() = ChooseGate(tree, judged);
  return absl::OkStatus();
}

}  // namespace hornbeam
