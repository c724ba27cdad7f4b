// Adds a validation file's rows to a training table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column_store.h"
#include "core/table/read_options.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// A training table before its columns are joined.
struct TableParts {
  v1::TableInfo info;
  std::vector<ColumnParts> columns;
  std::optional<v1::ColumnSpec> weight;
  std::vector<std::string> notices;
};

// They are read as at prediction, so they never change the schema. An unseen category gets the code
// levels_size(), a row whose label is missing or unseen is dropped, and weights are 1 unless the
// file has their column.
absl::Status AddValidationRows(const DataSource& source, const ReadOptions& options,
                               ColumnStore& store, TableParts& table);

}  // namespace hornbeam
