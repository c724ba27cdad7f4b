#include "core/tree/ranked_table.h"

#include <algorithm>
#include <bit>

#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kChunk = 16;
// About what a core's own cache holds.
constexpr size_t kCacheBytes = 512 << 10;

// Coarse keys pay while a row's take few cache lines, and the table is too large for any cache.
constexpr size_t kMostCoarseColumns = 128;
constexpr size_t kLeastBytesForCoarse = 4 << 20;

void ForEachBlock(size_t rows, absl::FunctionRef<void(size_t begin, size_t count)> body) {
  constexpr size_t kBlockRows = 256;
  ParallelFor((rows + kBlockRows - 1) / kBlockRows, [&](size_t block) {
    body(block * kBlockRows, std::min(kBlockRows, rows - block * kBlockRows));
  });
}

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
  ranked->CopyCoarseKeys();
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
  ForEachBlock(rows_, [&](size_t begin, size_t count) {
    for (size_t index = 0; index < columns_.size(); ++index) {
      const KeyView keys = columns_[index].keys();
      const auto spread = keys.width == 1 ? Spread<1> : keys.width == 2 ? Spread<2> : Spread<4>;
      spread(keys.base + begin * keys.width, count,
             by_row_.get() + begin * row_bytes_ + offsets_[index], row_bytes_);
    }
  });
}

void RankedTable::CopyCoarseKeys() {
  coarse_views_.resize(columns_.size());
  std::vector<int> kept;
  for (int index = 0; index < size(); ++index) {
    if (columns_[index].has_coarse_keys()) kept.push_back(index);
  }
  if (kept.size() < 2 || kept.size() > kMostCoarseColumns ||
      rows_ * row_bytes_ < kLeastBytesForCoarse)
    return;
  // No row lies across more cache lines than it must.
  const size_t stride = std::bit_ceil(kept.size());
  coarse_.resize(rows_ * stride);
  for (size_t i = 0; i < kept.size(); ++i) coarse_views_[kept[i]] = {&coarse_[i], stride, 1};
  ForEachBlock(rows_, [&](size_t begin, size_t count) {
    for (size_t i = 0; i < kept.size(); ++i) {
      const RankedColumn& column = columns_[kept[i]];
      column.keys().Visit([=, shift = column.coarse_shift(), to = &coarse_[i]](auto key_of) {
        for (size_t row = begin; row < begin + count; ++row)
          to[row * stride] = key_of(row) >> shift;
      });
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
  size_t total = rows_ * row_bytes_ + coarse_.size();
  for (const RankedColumn& column : columns_) total += column.bytes();
  return total;
}

}  // namespace hornbeam
