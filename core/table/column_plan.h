// Matches the columns that the user named to the file's.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/block_source.h"
#include "core/table/column_meaning.h"
#include "core/table/read_options.h"

namespace hornbeam {

struct ColumnPlan {
  enum class Role { kFeature, kTarget, kWeight, kDropped };

  // One for each of the file's columns.
  std::vector<Role> roles;
  std::vector<Declared> declared;
  std::optional<int> target;
  std::optional<int> weight;
};

// An entry of a list in `roles` is one name or, if no column has that name, names between commas.
absl::StatusOr<ColumnPlan> PlanColumns(const SourceHeader& header, const ColumnRoles& roles);

}  // namespace hornbeam
