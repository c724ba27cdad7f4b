#include "core/table/column_plan.h"

#include <string>

#include "absl/strings/str_split.h"
#include "core/table/column_names.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using Role = ColumnPlan::Role;

// A repeated name stands for all of its columns.
absl::StatusOr<std::vector<int>> FindAll(const ColumnNames& names,
                                         const std::vector<std::string>& lists,
                                         std::string_view flag) {
  std::vector<int> columns;
  for (const std::string& list : lists) {
    std::vector<std::string> parts = {list};
    if (names.Matches(list).empty()) parts = absl::StrSplit(list, ',', absl::SkipWhitespace());
    for (const std::string& name : parts) {
      const std::vector<int> matches = names.Matches(name);
      if (matches.empty()) return WithContext(names.Find(name).status(), flag);
      columns.insert(columns.end(), matches.begin(), matches.end());
    }
  }
  return columns;
}

absl::Status Clash(const SourceHeader& header, int column, std::string_view first,
                   std::string_view second) {
  return BadInput("column ", Quoted(header.columns[column].name), " is named by both ", first,
                  " and ", second);
}

absl::Status AssignRoles(const SourceHeader& header, const ColumnNames& names,
                         const ColumnRoles& roles, ColumnPlan& plan) {
  HB_ASSIGN_OR_RETURN(const std::vector<int> dropped, FindAll(names, roles.drop, "--drop"));
  for (const int column : dropped) plan.roles[column] = Role::kDropped;
  const auto assign = [&](const std::string& name, Role role, std::string_view flag,
                          std::optional<int>& found) {
    if (name.empty()) return absl::OkStatus();
    const absl::StatusOr<int> column = names.Find(name);
    if (!column.ok()) return WithContext(column.status(), flag);
    if (plan.roles[*column] != Role::kFeature)
      return Clash(header, *column, plan.target == *column ? "--target" : "--drop", flag);
    plan.roles[*column] = role;
    found = *column;
    return absl::OkStatus();
  };
  HB_RETURN_IF_ERROR(assign(roles.target, Role::kTarget, "--target", plan.target));
  return assign(roles.weight, Role::kWeight, "--weight", plan.weight);
}

absl::Status AssignTypes(const SourceHeader& header, const ColumnNames& names,
                         const ColumnRoles& roles, ColumnPlan& plan) {
  HB_ASSIGN_OR_RETURN(const std::vector<int> numeric, FindAll(names, roles.numeric, "--numeric"));
  HB_ASSIGN_OR_RETURN(const std::vector<int> categorical,
                      FindAll(names, roles.categorical, "--categorical"));
  for (const int column : numeric) {
    if (column == plan.target && roles.task == LearningTask::kClassification) {
      return Clash(header, column, "--numeric", "--task classification");
    }
    plan.declared[column] = Declared::kNumeric;
  }
  for (const int column : categorical) {
    if (plan.declared[column] == Declared::kNumeric)
      return Clash(header, column, "--numeric", "--categorical");
    if (column == plan.weight) return Clash(header, column, "--categorical", "--weight");
    if (column == plan.target && roles.task == LearningTask::kRegression) {
      return Clash(header, column, "--categorical", "--task regression");
    }
    plan.declared[column] = Declared::kCategorical;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ColumnPlan> PlanColumns(const SourceHeader& header, const ColumnRoles& roles) {
  const ColumnNames names(header);
  ColumnPlan plan = {std::vector(header.columns.size(), Role::kFeature),
                     std::vector(header.columns.size(), Declared::kNothing)};
  HB_RETURN_IF_ERROR(AssignRoles(header, names, roles, plan));
  HB_RETURN_IF_ERROR(AssignTypes(header, names, roles, plan));
  // Prediction finds a column by its name alone.
  for (size_t column = 0; column < header.columns.size(); ++column) {
    if (plan.roles[column] != Role::kDropped)
      HB_RETURN_IF_ERROR(names.Find(header.columns[column].name).status());
  }
  return plan;
}

}  // namespace hornbeam
