// Columns in blocks of rows, as they cross a network and lie in the coordinator's store.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/table/column_storage.h"
#include "core/table/table.h"
#include "hornbeam/v1/column_block.pb.h"

namespace hornbeam {

inline constexpr int64_t kBlockRows = 65'536;

// 0 for a storage that is not known.
size_t StorageBytes(v1::Storage storage);
std::string_view ValueBytes(const Column& column);
std::string_view MaskBytes(const Column& column);

void EncodeBlock(int index, const Column& column, v1::ColumnBlock& block);
// A view of bytes that are aligned for `storage`. They outlive it, or `owner` holds them. Checks
// the sizes, not the values.
absl::StatusOr<Column> ViewBlock(v1::Storage storage, std::string_view values,
                                 std::string_view mask, std::shared_ptr<const void> owner);
inline absl::StatusOr<Column> ViewBlock(const v1::ColumnBlock& block,
                                        std::shared_ptr<const void> owner = nullptr) {
  return ViewBlock(block.storage(), block.values(), block.missing(), std::move(owner));
}

// Visits every block, column by column, until a read or a visit fails.
absl::Status ForEachBlock(const TableSource& table,
                          absl::FunctionRef<absl::Status(int column, const Column& block)> visit);

uint64_t BlockChecksum(const Column& block);
// Names a table by its content. `checksums` are its blocks', column by column.
std::string TableId(const v1::TableInfo& info, const std::vector<uint64_t>& checksums);
absl::StatusOr<std::string> TableId(const TableSource& table);

}  // namespace hornbeam
