#include "core/tree/column_splits.h"

#include "core/tree/branching.h"
#include "core/tree/growing_tree.h"
#include "core/tree/split_search.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {

absl::StatusOr<std::vector<std::optional<v1::Tree>>> BestSplitPerColumn(
    const TableSource& table, const RowSplit& rows, const v1::TreeOptions& options) {
  HB_ASSIGN_OR_RETURN(const auto targets, Targets::Read(table, rows));
  v1::TreeRecipe recipe;
  *recipe.mutable_options() = options;
  std::vector<std::optional<v1::Tree>> stumps(table.feature_count());
  HB_RETURN_IF_ERROR(ParallelForStatus(stumps.size(), [&](size_t index) -> absl::Status {
    GrowingTree tree(table.schema(), *targets, recipe);
    const Node root = tree.node(0);
    NodeStats stats;
    Summarizer(tree.rules().bag()).Summarize(root.samples, stats);
    if (!tree.rules().MaySplit(root, stats)) return absl::OkStatus();

    HB_ASSIGN_OR_RETURN(const Column values, table.ReadAll(index));
    const RankedColumn column(values, table.schema().features(index).type());
    SplitSearch search(tree.rules().bag(), options);
    search.StartNode(root.samples, stats);
    Cut cut;
    search.Try(column, index, cut);
    if (!cut.found()) return absl::OkStatus();

    Brancher brancher(recipe, tree.rules().bag());
    v1::Branching test;
    const std::span<const Node> children = brancher.Split(root, cut, column, column.keys(), test);
    tree.Split(test, children);
    stumps[index] = tree.Finish().tree();
    return absl::OkStatus();
  }));
  return stumps;
}

}  // namespace hornbeam
