// Finds columns by the names that a user or a model gives.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/table/block_source.h"

namespace hornbeam {

class ColumnNames {
 public:
  // `header` must outlive this.
  explicit ColumnNames(const SourceHeader& header);

  // The columns of exactly this name or, failing that, of this name in any letter case.
  std::vector<int> Matches(std::string_view name) const;
  // The one match. An error suggests a name or lists the columns.
  absl::StatusOr<int> Find(std::string_view name) const;
  // The first few names, for a message.
  std::string List() const;

 private:
  std::string Advice(std::string_view name) const;

  const SourceHeader& header_;
  absl::flat_hash_map<std::string, std::vector<int>> by_folded_name_;
};

}  // namespace hornbeam
