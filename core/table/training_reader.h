// Reads a user's file as a training table, deciding from each whole column what it means.
//
// The table depends on the data alone: not on the file's format, its parts or the thread count.
// Levels are sorted, so they do not depend on the order of the rows either.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/read_options.h"
#include "core/table/table.h"

namespace hornbeam {

struct TrainingData {
  std::shared_ptr<const TableSource> table;
  // One line each, for the user. They quote the file's text: print them through TerminalSafe.
  std::vector<std::string> notices;
};

// Rows with no target are dropped, with a notice.
absl::StatusOr<TrainingData> ReadTrainingData(const DataSource& source,
                                              const TrainingReadOptions& options);

// How one of the file's columns was read.
struct ColumnReport {
  std::string name;
  // "number", "date", "timestamp", "boolean", "category", "text", "empty" or "unknown".
  std::string type;
  // Not counted in a column that cannot be read, or past the limit on categories.
  std::optional<int64_t> missing;
  std::optional<int64_t> distinct;
  // "feature", "target", "weight", "dropped", "left out" or "unreadable".
  std::string role;
  // Why a column is left out or unreadable.
  std::string reason;
};

struct DataReport {
  // Such as "CSV, semicolon-separated, gzip".
  std::string format;
  int64_t rows = 0;
  std::vector<ColumnReport> columns;
  std::vector<std::string> notices;
};

// What ReadTrainingData makes of each column. It needs no target.
absl::StatusOr<DataReport> InspectData(const DataSource& source,
                                       const TrainingReadOptions& options);

}  // namespace hornbeam
