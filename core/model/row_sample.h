// Picks a sample of a table's rows, and reads a column at chosen rows in bounded memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table.h"

namespace hornbeam {

// One column's values at `rows`, which ascend. NaN where missing.
absl::StatusOr<std::vector<double>> ReadNumbers(const TableSource& table, int column,
                                                std::span<const uint32_t> rows);

// At most `count` of `rows`, spread over all of them, in their order. The same on every machine.
std::vector<uint32_t> SampleRows(std::span<const uint32_t> rows, size_t count);

// The position of the `index`th of `count` such picks among `size` rows.
size_t SamplePosition(size_t index, size_t count, size_t size);

}  // namespace hornbeam
