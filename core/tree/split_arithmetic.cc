#include "core/tree/split_arithmetic.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/tree/column_splits.h"
#include "core/tree/tree_importance.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

class Calculator {
 public:
  Calculator(const v1::Schema& schema, const RowSplit& rows, Column target, v1::Criterion criterion)
      : schema_(schema), rows_(rows), target_(std::move(target)), criterion_(criterion) {}

  template <typename GroupOf>
  std::vector<RowGroup> Groups(size_t count, GroupOf group_of) const {
    const int classes = ClassCount(schema_);
    std::vector<RowGroup> groups(count, {.class_weights = std::vector<double>(classes)});
    std::vector<Moments> moments(count);
    for (const uint32_t row : rows_.train) {
      const size_t at = group_of(row);
      ++groups[at].rows;
      groups[at].weight += rows_.weight(row);
      if (classes > 0) {
        groups[at].class_weights[target_.integer(row)] += rows_.weight(row);
      } else {
        moments[at].Add({rows_.weight(row), target_.number(row)});
      }
    }
    for (size_t at = 0; at < count; ++at) {
      RowGroup& group = groups[at];
      group.mean = moments[at].mean;
      group.impurity = (classes > 0 ? WeightedImpurity(group.class_weights, UsesEntropy(criterion_))
                                    : moments[at].squares) /
                       group.weight;
    }
    return groups;
  }

  WorkedSplit Work(const v1::Tree& stump, const Column& values, const RowGroup& all) const {
    const TreeIndex tree(schema_, stump);
    std::vector<RowGroup> groups = Groups(
        tree.children(0).size(), [&](uint32_t row) { return tree.TurnAt(0, values, row).branch; });
    WorkedSplit split = {.column = static_cast<int>(tree.column(0))};
    std::vector<double> weights;
    for (const uint32_t child : tree.children(0)) {
      RowGroup& group = groups[tree.branch(child)];
      weights.push_back(group.weight);
      split.impurity += group.weight / all.weight * group.impurity;
      split.branches.push_back({BranchCondition(tree, child), std::move(group)});
    }
    // What is left of a split that changes nothing is rounding error.
    const double fall = all.impurity - split.impurity;
    split.fall = fall > all.impurity * 0x1p-48 ? fall : 0;
    split.split_information = WeightedImpurity(weights, /*entropy=*/true) / all.weight;
    const bool ratio = criterion_ == v1::CRITERION_GAIN_RATIO && split.fall > 0;
    split.gain = ratio ? split.fall / split.split_information : split.fall;
    return split;
  }

 private:
  const v1::Schema& schema_;
  const RowSplit& rows_;
  const Column target_;
  const v1::Criterion criterion_;
};

}  // namespace

absl::StatusOr<WorkedSplits> WorkOutSplits(const TableSource& table, const RowSplit& rows,
                                           const v1::TreeOptions& options) {
  HB_ASSIGN_OR_RETURN(const std::vector<std::optional<v1::Tree>> stumps,
                      BestSplitPerColumn(table, rows, options));
  HB_ASSIGN_OR_RETURN(const Column target, table.ReadAll(table.target_column()));
  const Calculator calculator(table.schema(), rows, target, options.criterion());
  WorkedSplits worked = {calculator.Groups(1, [](uint32_t) { return 0; }).front(),
                         std::vector<WorkedSplit>(stumps.size())};
  HB_RETURN_IF_ERROR(ParallelForStatus(stumps.size(), [&](size_t column) -> absl::Status {
    if (!stumps[column]) return absl::OkStatus();
    HB_ASSIGN_OR_RETURN(const Column values, table.ReadAll(column));
    worked.splits[column] = calculator.Work(*stumps[column], values, worked.all);
    return absl::OkStatus();
  }));
  std::erase_if(worked.splits, [](const WorkedSplit& split) { return split.branches.empty(); });
  std::ranges::stable_sort(worked.splits, std::greater(), &WorkedSplit::gain);
  return worked;
}

}  // namespace hornbeam
