// Finds the files that a DataSource names.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace hornbeam {

struct InputPart {
  std::string path;
  // Columns that the part's folders give one value each, as in year=2024/part-0.parquet.
  std::vector<std::pair<std::string, std::string>> partition;
};

// A folder's or a glob's files, with part-2 before part-10; any other path as it is.
absl::StatusOr<std::vector<InputPart>> ListParts(const std::string& path,
                                                 std::vector<std::string>& notices);

}  // namespace hornbeam
