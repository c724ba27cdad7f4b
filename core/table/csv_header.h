// Finds the names among the first rows of a CSV file, and what is not data above and below them.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/table/csv_layout.h"
#include "core/table/csv_rows.h"

namespace hornbeam {

// Whether the first of `rows` is like the ones below it.
bool LooksLikeData(CsvRows rows);

// Whether the first of `rows` has only words, which the rows below make unlikely as data.
bool LooksLikeNames(CsvRows rows);

// How many of the row's cells are among `options.expected_names`.
size_t CountExpectedNames(const CsvRow& row, const SourceOptions& options);

// Names the layout's columns, sets its `data_begin` as a place in `text`, and returns the rows of
// data. `rows` are the first of `text`, and there is at least one.
absl::StatusOr<CsvRows> TakeHeader(std::string_view text, CsvRows rows,
                                   const SourceOptions& options, CsvLayout& layout);

}  // namespace hornbeam
