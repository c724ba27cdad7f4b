#include "core/model/row_sample.h"

#include <algorithm>

#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {

absl::StatusOr<std::vector<double>> ReadNumbers(const TableSource& table, int column,
                                                std::span<const uint32_t> rows) {
  constexpr uint32_t kBlockRows = 1 << 16;
  std::vector<double> numbers;
  numbers.reserve(rows.size());
  while (!rows.empty()) {
    const uint32_t end = (rows.front() / kBlockRows + 1) * kBlockRows;
    const auto batch = rows.first(std::ranges::lower_bound(rows, end) - rows.begin());
    rows = rows.subspan(batch.size());
    HB_ASSIGN_OR_RETURN(const Column read, table.Read(column, batch.front(), batch.back() + 1));
    for (const uint32_t row : batch) numbers.push_back(read.number(row - batch.front()));
  }
  return numbers;
}

// One pick from each stretch of rows, at a scrambled offset so that no period in the data aliases.
size_t SamplePosition(size_t index, size_t count, size_t size) {
  const size_t first = index * size / count;
  return first + Scramble(index + kGoldenGamma) % ((index + 1) * size / count - first);
}

std::vector<uint32_t> SampleRows(std::span<const uint32_t> rows, size_t count) {
  std::vector<uint32_t> sample(std::min(count, rows.size()));
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = rows[SamplePosition(i, sample.size(), rows.size())];
  }
  return sample;
}

}  // namespace hornbeam
