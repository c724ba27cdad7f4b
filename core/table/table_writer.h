// Streams results to CSV or Parquet.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column.h"
#include "core/table/text_column.h"

namespace hornbeam {

struct OutputColumn {
  enum class Kind { kText, kLabel, kNumber };

  std::string name;
  Kind kind = Kind::kText;
  // What a kLabel column's codes stand for.
  std::vector<std::string> labels;
};

// Text for a kText column; codes or numbers for the others. A missing value is written as an empty
// cell or a null. A Column can view the caller's memory: Column(std::span<const T>(v), {},
// nullptr).
using OutputValues = std::variant<const TextColumn*, Column>;

// In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it.
class TableWriter {
 public:
  // An empty `path` or "-" means CSV on standard output. A name that ends in .parquet means
  // Parquet, and any other CSV. The file stays as it was until Finish succeeds.
  static absl::StatusOr<std::unique_ptr<TableWriter>> Open(const std::string& path,
                                                           std::vector<OutputColumn> columns);
  virtual ~TableWriter() = default;

  // One entry for each column, all of one length.
  virtual absl::Status Write(std::span<const OutputValues> batch) = 0;
  virtual absl::Status Finish() = 0;
  // Lines for the user, complete after Finish.
  virtual std::vector<std::string> notices() const = 0;

 protected:
  static size_t RowCount(std::span<const OutputValues> batch);
};

}  // namespace hornbeam
