#include "core/tree/ranked_table.h"

#include <algorithm>

#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kChunk = 16;
// About what a core's own cache holds.
constexpr size_t kCacheBytes = 512 << 10;

template <size_t kWidth>
void Spread(const uint8_t* from, size_t count, uint8_t* to, size_t stride) {
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * stride, from + i * kWidth, kWidth);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RankedTable>> RankedTable::Build(const TableSource& table) {
  auto ranked = std::make_unique<RankedTable>();
  ranked->rows_ = table.rows();
  ranked->columns_.resize(table.feature_count());
  HB_RETURN_IF_ERROR(ParallelForStatus(table.feature_count(), [&](size_t index) -> absl::Status {
    HB_ASSIGN_OR_RETURN(const Column column, table.ReadAll(index));
    ranked->columns_[index] = RankedColumn(column, table.schema().features(index).type());
    return absl::OkStatus();
  }));
  ranked->CopyByRow();
  return ranked;
}

void RankedTable::CopyByRow() {
  for (const RankedColumn& column : columns_) {
    offsets_.push_back(row_bytes_);
    row_bytes_ += column.keys().width;
  }
  // From here down, a node's rows are mostly on different cache lines of a column.
  small_node_rows_ = rows_ * row_bytes_ <= kCacheBytes ? 0 : rows_ / kCacheLine;
  by_row_ = std::make_unique_for_overwrite<uint8_t[]>(rows_ * row_bytes_ + kChunk);
  constexpr size_t kBlockRows = 256;
  ParallelFor((rows_ + kBlockRows - 1) / kBlockRows, [&](size_t block) {
    const size_t begin = block * kBlockRows, count = std::min(kBlockRows, rows_ - begin);
    for (size_t index = 0; index < columns_.size(); ++index) {
      const KeyView keys = columns_[index].keys();
      const auto spread = keys.width == 1 ? Spread<1> : keys.width == 2 ? Spread<2> : Spread<4>;
      spread(keys.base + begin * keys.width, count,
             by_row_.get() + begin * row_bytes_ + offsets_[index], row_bytes_);
    }
  });
}

int RankedTable::CountWithCommonKey() const {
  return std::ranges::count_if(columns_, [](const RankedColumn& c) {
    return c.common_key() && c.common_key() != c.missing_key();
  });
}

void RankedTable::CopyRows(std::span<const uint32_t> rows, uint8_t* copy) const {
  constexpr size_t kAhead = 16;
  const uint8_t* const table = by_row_.get();
  const size_t size = row_bytes_;
  for (size_t i = 0; i < rows.size(); ++i, copy += size) {
    const uint8_t* const later = table + rows[std::min(i + kAhead, rows.size() - 1)] * size;
    __builtin_prefetch(later);
    __builtin_prefetch(later + size - 1);
    const uint8_t* const row = table + rows[i] * size;
    for (size_t at = 0; at < size; at += kChunk) std::memcpy(copy + at, row + at, kChunk);
  }
}

size_t RankedTable::bytes() const {
  size_t total = rows_ * row_bytes_;
  for (const RankedColumn& column : columns_) total += column.bytes();
  return total;
}

}  // namespace hornbeam
