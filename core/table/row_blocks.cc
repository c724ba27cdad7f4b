#include "core/table/row_blocks.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {

absl::Status ForEachRowBlock(const TableSource& table, std::span<const uint32_t> rows,
                             absl::FunctionRef<void(size_t, std::span<const Column>)> visit) {
  constexpr size_t kBlockCells = size_t{1} << 23, kFewestRows = 1024, kMostRows = 1 << 18;
  // Aligned to a power of two, as the blocks of a stored table are.
  const int64_t block_rows = std::bit_floor(
      std::clamp(kBlockCells / std::max(table.feature_count(), 1), kFewestRows, kMostRows));
  std::vector<Column> features(table.feature_count());
  std::vector<uint32_t> offsets;
  for (size_t first = 0; first < rows.size(); first += offsets.size()) {
    const int64_t begin = rows[first] / block_rows * block_rows;
    const int64_t end = std::min(begin + block_rows, table.rows());
    offsets.clear();
    for (size_t i = first; i < rows.size() && rows[i] < end; ++i)
      offsets.push_back(rows[i] - begin);
    HB_RETURN_IF_ERROR(ParallelForStatus(features.size(), [&](size_t column) -> absl::Status {
      HB_ASSIGN_OR_RETURN(const Column values, table.Read(column, begin, end));
      features[column] = values.Gather(offsets);
      return absl::OkStatus();
    }));
    visit(first, features);
  }
  return absl::OkStatus();
}

}  // namespace hornbeam
