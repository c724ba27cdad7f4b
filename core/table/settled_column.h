// Takes one of a scanned table's columns to what training needs of it, in its role.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column_meaning.h"
#include "core/table/column_plan.h"
#include "core/table/column_store.h"
#include "core/table/scanned_table.h"

namespace hornbeam {

inline constexpr int kMaxClasses = 10'000;
// Under this many rows, a column that looks like an identifier may well not be one.
inline constexpr int64_t kFewestRowsToLeaveOut = 50;

struct SettledColumn {
  ColumnMeaning meaning;
  // One for each block, once encoded.
  ColumnParts parts;
  int64_t present = 0;
  // What a feature holds, if that is a reason to leave it out: "row numbers", "free text".
  std::string unusable;
  // Too many different values to keep even on request.
  bool too_many_levels = false;
};

// What settling any column draws on.
struct Settling {
  ScannedTable& table;
  ColumnStore& store;
  const ColumnPlan& plan;
  const TrainingReadOptions& options;
  const MissingSpellings& missing;
};

// Also drops the table's rows that have no target. Comes before any other column.
absl::StatusOr<SettledColumn> SettleTarget(const Settling& settling);
absl::StatusOr<SettledColumn> SettleWeight(const Settling& settling);

// A feature takes three steps, as one that turns out to hold categories may have to be scanned
// again as text between the first two, and whether it is kept depends on the others.
absl::StatusOr<SettledColumn> TypeFeature(const Settling& settling, int column);
// Finds a category's levels, and whether the column is of any use.
absl::Status JudgeFeature(const Settling& settling, int column, SettledColumn& settled);
// Frees the column's pieces.
absl::Status EncodeColumn(const Settling& settling, int column, SettledColumn& settled);

// Fails, naming the row, unless every weight is finite and not negative.
absl::Status CheckWeights(const Column& weights, const std::string& name,
                          absl::FunctionRef<int64_t(size_t row)> row_number);
// Fails, naming the row, if a regression target is infinite.
absl::Status CheckFinite(const Column& target, const std::string& name,
                         absl::FunctionRef<int64_t(size_t row)> row_number);

}  // namespace hornbeam
