// Reads chosen rows of a table's features a block at a time, so that memory stays bounded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/table/table.h"

namespace hornbeam {

// Calls visit(first, features) in order; `features` hold rows[first], rows[first + 1] and so on.
// `rows` must ascend.
absl::Status ForEachRowBlock(const TableSource& table, std::span<const uint32_t> rows,
                             absl::FunctionRef<void(size_t, std::span<const Column>)> visit);

}  // namespace hornbeam
