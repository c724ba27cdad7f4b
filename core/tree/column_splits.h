// Each column's best split of one set of rows, as growth would find it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/row_split.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

// For each feature, the tree of one split that it gives over `rows.train`, or nothing where it
// cannot split them. Takes resolved options.
absl::StatusOr<std::vector<std::optional<v1::Tree>>> BestSplitPerColumn(
    const TableSource& table, const RowSplit& rows, const v1::TreeOptions& options);

}  // namespace hornbeam
