#include "core/table/column_store.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "core/table/column_storage.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kBytesBetweenTrims = 64 << 20;

class SpilledTable final : public TableSource {
 public:
  SpilledTable(v1::TableInfo info, std::vector<ColumnParts> columns)
      : info_(std::move(info)), columns_(std::move(columns)) {
    // All columns are cut at the same rows.
    for (const StoredColumn& part : columns_[0])
      starts_.push_back(starts_.back() + static_cast<int64_t>(part.size()));
  }

  const v1::TableInfo& info() const override { return info_; }

  absl::StatusOr<Column> Read(int column, int64_t begin, int64_t end) const override {
    std::vector<Column> slices;
    for (size_t part = std::ranges::upper_bound(starts_, begin) - starts_.begin() - 1;
         starts_[part] < end; ++part) {
      const int64_t start = starts_[part];
      HB_ASSIGN_OR_RETURN(slices.emplace_back(),
                          columns_[column][part].Read(std::max(begin, start) - start,
                                                      std::min(end, starts_[part + 1]) - start));
    }
    return Concatenate(slices);
  }

 private:
  const v1::TableInfo info_;
  const std::vector<ColumnParts> columns_;
  std::vector<int64_t> starts_ = {0};
};

absl::StatusOr<Column> Join(ColumnParts parts) {
  std::vector<Column> columns(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    HB_ASSIGN_OR_RETURN(columns[i], std::exchange(parts[i], {}).ReadAll());
  }
  return Concatenate(columns);
}

}  // namespace

absl::StatusOr<Column> StoredColumn::Read(size_t begin, size_t end) const {
  if (!spilled_) return column_.Slice(begin, end);
  return column_.Visit([&]<typename T>(std::span<const T>) -> absl::StatusOr<Column> {
    const auto first = static_cast<int64_t>(begin);
    std::vector<T> values(end - begin);
    std::vector<uint8_t> mask(spilled_->mask_offset ? values.size() : 0);
    HB_RETURN_IF_ERROR(spilled_->file->Read(spilled_->values_offset + first * int64_t{sizeof(T)},
                                            std::as_writable_bytes(std::span(values))));
    HB_RETURN_IF_ERROR(spilled_->file->Read(spilled_->mask_offset.value_or(0) + first,
                                            std::as_writable_bytes(std::span(mask))));
    return Column::Of(std::move(values), std::move(mask));
  });
}

absl::StatusOr<StoredColumn> ColumnStore::Put(const Column& column) {
  StoredColumn stored;
  const auto bytes = static_cast<int64_t>(column.bytes());
  const int64_t total = bytes_put_ += bytes;
  if (!budget_bytes_ || bytes == 0 || total <= *budget_bytes_) {
    stored.column_ = column;
    return stored;
  }
  HB_ASSIGN_OR_RETURN(const std::shared_ptr<ScratchFile> file, File());
  StoredColumn::Spilled spilled = {file, column.size()};
  HB_ASSIGN_OR_RETURN(
      spilled.values_offset,
      file->Append(column.Visit([](auto values) { return std::as_bytes(values); })));
  if (!column.missing_mask().empty()) {
    HB_ASSIGN_OR_RETURN(spilled.mask_offset, file->Append(std::as_bytes(column.missing_mask())));
  }
  stored.column_ =
      column.Visit([](auto values) { return Column(decltype(values)(), {}, nullptr); });
  stored.spilled_ = std::make_shared<StoredColumn::Spilled>(std::move(spilled));
  return stored;
}

absl::StatusOr<std::shared_ptr<ScratchFile>> ColumnStore::File() {
  const absl::MutexLock lock(mutex_);
  if (!file_) {
    HB_ASSIGN_OR_RETURN(file_, ScratchFile::Create());
  }
  return file_;
}

absl::StatusOr<std::shared_ptr<const TableSource>> ColumnStore::MakeTable(
    v1::TableInfo info, std::vector<ColumnParts> columns) {
  if (budget_bytes_ && bytes_put_ > *budget_bytes_)
    return std::make_shared<SpilledTable>(std::move(info), std::move(columns));
  std::vector<Column> joined(columns.size());
  std::atomic<size_t> bytes_freed = 0;
  HB_RETURN_IF_ERROR(ParallelForStatus(columns.size(), [&](size_t column) {
    const bool copies = columns[column].size() > 1;
    HB_ASSIGN_OR_RETURN(joined[column], Join(std::move(columns[column])));
    // The freed parts lie among other columns', where no whole column fits. Unless their pages go
    // back to the system, the table takes twice its size.
    if (copies) bytes_freed += joined[column].bytes();
    if (bytes_freed >= kBytesBetweenTrims) {
      bytes_freed = 0;
      malloc_trim(0);
    }
    return absl::OkStatus();
  }));
  return std::make_shared<Table>(std::move(info), std::move(joined));
}

}  // namespace hornbeam
