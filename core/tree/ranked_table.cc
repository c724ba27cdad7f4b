#include "core/tree/ranked_table.h"

#include <algorithm>

#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kCacheLine = 64;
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
  if (rows_ * row_bytes_ <= kCacheBytes) return;
  small_node_rows_ = kCacheBytes / std::max(row_bytes_, kCacheLine);
  by_row_ = std::make_unique_for_overwrite<uint8_t[]>(rows_ * row_bytes_);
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

size_t RankedTable::bytes() const {
  size_t total = by_row_ ? rows_ * row_bytes_ : 0;
  for (const RankedColumn& column : columns_) total += column.bytes();
  return total;
}

}  // namespace hornbeam
