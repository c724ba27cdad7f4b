// Picks a table's rows by a condition that a user typed.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/table/table.h"

namespace hornbeam {

// Keeps those of `rows` that meet `condition`: a feature's name, one of = != < <= > >=, and a
// value.
// "=" with no value, or with a spelling of a missing one, keeps the rows where it is missing.
absl::Status FilterRows(const TableSource& table, std::string_view condition,
                        std::vector<uint32_t>& rows);

}  // namespace hornbeam
