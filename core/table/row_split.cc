#include "core/table/row_split.h"

#include <algorithm>
#include <cmath>

#include <limits>
#include <span>

#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

enum class Role : uint8_t { kUnused, kTrain, kValidation, kTest };

// Holds out rows from each stratum in a seeded order. Shares are rounded on running totals, so
// many small classes still give the asked-for share overall.
void HoldOut(std::vector<std::vector<uint32_t>>& strata, const v1::RowSelection& selection,
             double validation_fraction, std::vector<Role>& roles) {
  Random random(DeriveKey(selection.seed(), Purpose::kHoldOut));
  const auto hold = [&](double fraction, size_t& seen, Role role, std::vector<uint32_t>& rows) {
    const size_t before = std::llround(fraction * seen);
    seen += rows.size();
    // The last row of a class stays in training.
    for (size_t n = std::llround(fraction * seen) - before; n > 0 && rows.size() > 1; --n) {
      roles[rows.back()] = role;
      rows.pop_back();
    }
  };
  size_t dealt = 0, seen_for_test = 0, seen_for_validation = 0;
  for (std::vector<uint32_t>& rows : strata) {
    random.Shuffle(std::span(rows));
    if (selection.folds() > 1) {
      for (const uint32_t row : rows) {
        if (dealt++ % selection.folds() == selection.fold()) roles[row] = Role::kTest;
      }
      std::erase_if(rows, [&](uint32_t row) { return roles[row] == Role::kTest; });
    }
    hold(selection.test_fraction(), seen_for_test, Role::kTest, rows);
    hold(validation_fraction, seen_for_validation, Role::kValidation, rows);
  }
}

void BalanceClasses(const Column& target, int classes, RowSplit& split) {
  // Sums are taken over the largest weight, so that they cannot overflow.
  double largest = 0;
  for (const uint32_t row : split.train) largest = std::max(largest, split.weight(row));
  std::vector<double> totals(classes);
  double total = 0;
  for (const uint32_t row : split.train) {
    totals[target.integer(row)] += split.weight(row) / largest;
    total += split.weight(row) / largest;
  }
  const auto present = std::ranges::count_if(totals, [](double sum) { return sum > 0; });
  split.weights.resize(target.size(), 1.0);
  for (size_t row = 0; row < target.size(); ++row) {
    const double class_total = totals[target.integer(row)];
    if (class_total == 0) continue;
    const double balanced = split.weights[row] / class_total * (total / present);
    split.weights[row] = std::min(balanced, std::numeric_limits<double>::max());
  }
}

}  // namespace

absl::StatusOr<RowSplit> SplitRows(const TableSource& table, const v1::RowSelection& selection) {
  RowSplit split;
  const size_t rows = table.rows();
  const size_t own_rows = rows - table.info().validation_rows();
  const int classes = ClassCount(table.schema());
  HB_ASSIGN_OR_RETURN(const Column target, table.ReadAll(table.target_column()));
  if (table.info().weighted()) {
    HB_ASSIGN_OR_RETURN(const Column weights, table.ReadAll(table.weight_column()));
    weights.Visit([&](auto values) { split.weights.assign(values.begin(), values.end()); });
  }

  std::vector<Role> roles(rows, Role::kUnused);
  for (size_t row = 0; row < rows; ++row) {
    if (split.weight(row) > 0) roles[row] = row < own_rows ? Role::kTrain : Role::kValidation;
  }
  const double validation_fraction = own_rows < rows ? 0 : selection.validation_fraction();
  if (validation_fraction > 0 || selection.test_fraction() > 0 || selection.folds() > 1) {
    std::vector<std::vector<uint32_t>> strata(std::max(classes, 1));
    for (size_t row = 0; row < own_rows; ++row) {
      if (roles[row] == Role::kTrain) strata[classes > 0 ? target.integer(row) : 0].push_back(row);
    }
    HoldOut(strata, selection, validation_fraction, roles);
  }

  split.train.reserve(std::ranges::count(roles, Role::kTrain));
  for (size_t row = 0; row < rows; ++row) {
    if (roles[row] == Role::kTrain) split.train.push_back(row);
    if (roles[row] == Role::kValidation) split.validation.push_back(row);
    if (roles[row] == Role::kTest) split.test.push_back(row);
  }
  if (split.train.empty()) return BadInput("no row with a positive weight is left to train on");
  if (selection.balance_classes() && classes > 0) BalanceClasses(target, classes, split);
  return split;
}

}  // namespace hornbeam
