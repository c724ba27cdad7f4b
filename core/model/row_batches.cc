#include "core/model/row_batches.h"

#include <algorithm>

#include "core/util/parallel.h"
#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// No read spans more rows than this.
constexpr uint32_t kWindowRows = 1 << 16;
constexpr size_t kBatchCells = 1 << 22;

// Takes from the front of `rows` at most `limit` that lie in one window.
std::span<const uint32_t> TakeBatch(std::span<const uint32_t>& rows, size_t limit) {
  const uint32_t end = (rows.front() / kWindowRows + 1) * kWindowRows;
  const size_t count = std::min<size_t>(std::ranges::lower_bound(rows, end) - rows.begin(), limit);
  const std::span<const uint32_t> batch = rows.first(count);
  rows = rows.subspan(count);
  return batch;
}

}  // namespace

absl::Status ForEachBatch(
    const TableSource& table, std::span<const uint32_t> rows,
    absl::FunctionRef<void(std::span<const uint32_t> rows, std::span<const Column> features)>
        visit) {
  const size_t cells_per_row = table.feature_count() + ClassCount(table.schema());
  const size_t limit = std::max<size_t>(kBatchCells / cells_per_row, 256);
  std::vector<Column> features(table.feature_count());
  while (!rows.empty()) {
    const std::span<const uint32_t> batch = TakeBatch(rows, limit);
    std::vector<uint32_t> offsets(batch.begin(), batch.end());
    for (uint32_t& offset : offsets) offset -= batch.front();
    HB_RETURN_IF_ERROR(ParallelForStatus(features.size(), [&](size_t column) {
      HB_ASSIGN_OR_RETURN(const Column read, table.Read(column, batch.front(), batch.back() + 1));
      features[column] = read.size() == batch.size() ? read : read.Gather(offsets);
      return absl::OkStatus();
    }));
    visit(batch, features);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> ReadNumbers(const TableSource& table, int column,
                                                std::span<const uint32_t> rows) {
  std::vector<double> numbers;
  numbers.reserve(rows.size());
  while (!rows.empty()) {
    const std::span<const uint32_t> batch = TakeBatch(rows, kWindowRows);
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
