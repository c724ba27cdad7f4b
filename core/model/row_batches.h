// Reads chosen rows of a table a batch at a time, in bounded memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/table/table.h"

namespace hornbeam {

// Calls `visit` with successive parts of `rows`, which ascend, and those rows' features.
absl::Status ForEachBatch(
    const TableSource& table, std::span<const uint32_t> rows,
    absl::FunctionRef<void(std::span<const uint32_t> rows, std::span<const Column> features)>
        visit);

// One column's values at `rows`, which ascend. NaN where missing.
absl::StatusOr<std::vector<double>> ReadNumbers(const TableSource& table, int column,
                                                std::span<const uint32_t> rows);

// At most `count` of `rows`, spread over all of them, in their order. The same on every machine.
std::vector<uint32_t> SampleRows(std::span<const uint32_t> rows, size_t count);

// The position of the `index`th of `count` such picks among `size` rows.
size_t SamplePosition(size_t index, size_t count, size_t size);

}  // namespace hornbeam
