// Writes every row's main reasons, for `hornbeam explain --top`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/explainer.h"
#include "core/table/batch_reader.h"

namespace hornbeam {

struct ReasonOptions {
  // As for TableWriter::Open.
  std::string path;
  // How many reasons a row gets, at most.
  int count = 1;
  // The names of the reader's kept columns. With none, rows are numbered.
  std::vector<std::string> keep;
};

// Shows progress, and returns the number of rows.
absl::StatusOr<int64_t> WriteReasons(const Explainer& explainer, BatchReader& reader,
                                     const ReasonOptions& options);

}  // namespace hornbeam
