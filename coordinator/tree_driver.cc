#include "coordinator/tree_driver.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "coordinator/forest_driver.h"
#include "core/model/scores.h"
#include "core/table/row_blocks.h"
#include "core/table/row_split.h"
#include "core/tree/pruning.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Fills in what pruning needs to know about the table's rows.
absl::Status ReadRows(const TableSource& table, const v1::RowSelection& selection,
                      const TreeIndex& tree, PruningInput& input) {
  HB_ASSIGN_OR_RETURN(const RowSplit split, SplitRows(table, selection));
  HB_ASSIGN_OR_RETURN(const Column target, table.ReadAll(table.target_column()));
  if (ClassCount(table.schema()) == 0) {
    const double scale = MeanScale(tree.tree());
    for (const uint32_t row : split.train) {
      input.training_targets.Add({split.weight(row), target.number(row) * scale});
    }
  }
  input.validation.reserve(split.validation.size());
  return ForEachRowBlock(table, split.validation, [&](size_t first, auto features) {
    for (const uint32_t leaf : tree.LeavesOf(features, features.front().size())) {
      const uint32_t row = split.validation[first++];
      input.validation.push_back({leaf, target.number(row), split.weight(row)});
    }
  });
}

// A small table can leave too few validation rows for what the options ask.
void FitToValidationRows(JobContext& job, PruningInput& input) {
  if (input.validation.empty()) {
    if (input.method == v1::PRUNING_NONE || input.alpha) return;
    job.Notice("the tree is not pruned: the table is too small to hold any row out");
    input.method = v1::PRUNING_NONE;
    return;
  }
  const auto is_first_class = [&](const LeafRow& row) {
    return row.target == input.validation.front().target;
  };
  if (input.metric == v1::METRIC_AUC && std::ranges::all_of(input.validation, is_first_class)) {
    job.Notice("the validation rows hold one class, so pruning goes by accuracy and not by AUC");
    input.metric = v1::METRIC_ACCURACY;
  }
}

}  // namespace

absl::Status ResolvePruneOptions(const v1::TableInfo& table, v1::TrainOptions& options) {
  v1::PruneOptions& prune = *options.mutable_prune();
  if (!v1::Pruning_IsValid(prune.method())) return BadInput("--prune is not a known method");
  if (prune.has_ccp_alpha()) {
    if (!std::isfinite(prune.ccp_alpha()) || prune.ccp_alpha() < 0) {
      return BadInput("--ccp-alpha must be a number from 0 up");
    }
    if (prune.method() != v1::PRUNING_UNSPECIFIED &&
        prune.method() != v1::PRUNING_COST_COMPLEXITY) {
      return BadInput("--ccp-alpha applies only to --prune cost-complexity");
    }
    prune.set_method(v1::PRUNING_COST_COMPLEXITY);
    return absl::OkStatus();
  }
  const bool validates = table.validation_rows() > 0 || options.validation_fraction() > 0;
  if (prune.method() == v1::PRUNING_UNSPECIFIED) {
    prune.set_method(validates ? v1::PRUNING_COST_COMPLEXITY : v1::PRUNING_NONE);
  }
  if (validates || prune.method() == v1::PRUNING_NONE) return absl::OkStatus();
  return BadInput("--prune needs rows to validate on: give --validation or --validation-fraction",
                  prune.method() == v1::PRUNING_COST_COMPLEXITY ? ", or set --ccp-alpha" : "");
}

absl::Status TrainTree(JobContext& job, const v1::TrainOptions& options,
                       const v1::RowSelection& rows, v1::Model& model) {
  const TableSource& table = job.table();
  HB_ASSIGN_OR_RETURN(v1::Tree grown, GrowSingleTree(job, options.tree(), rows));

  PruningInput input = {.method = options.prune().method(),
                        .criterion = options.tree().criterion(),
                        .metric = MetricOrDefault(options.metric(), ClassCount(table.schema()))};
  if (options.prune().has_ccp_alpha()) input.alpha = options.prune().ccp_alpha();
  const TreeIndex index(table.schema(), grown);
  HB_RETURN_IF_ERROR(ReadRows(table, rows, index, input));
  FitToValidationRows(job, input);

  PrunedTree pruned = PruneTree(index, std::move(input));
  *model.add_trees() = std::move(pruned.tree ? *pruned.tree : grown);
  *model.mutable_pruning() = std::move(pruned.report);
  return absl::OkStatus();
}

}  // namespace hornbeam
