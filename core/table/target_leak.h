// Looks for columns that all but give the target away.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"

namespace hornbeam {

// A notice for each of the first few such features. It judges by a fixed sample of the rows.
absl::StatusOr<std::vector<std::string>> FindTargetLeaks(const TableSource& table);

}  // namespace hornbeam
