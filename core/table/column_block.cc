#include "core/table/column_block.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/util/hash.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

static_assert(std::endian::native == std::endian::little,
              "blocks are copied as they lie in memory");

template <typename T>
std::string_view Bytes(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <typename T>
std::span<const T> Values(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

size_t StorageBytes(v1::Storage storage) {
  if (storage < v1::STORAGE_UINT8 || storage > v1::STORAGE_DOUBLE) return 0;
  return WithType(storage, [](auto zero) { return sizeof zero; });
}

std::string_view ValueBytes(const Column& column) {
  return column.Visit([](auto values) { return Bytes(values); });
}

std::string_view MaskBytes(const Column& column) { return Bytes(column.missing_mask()); }

void EncodeBlock(int index, const Column& column, v1::ColumnBlock& block) {
  block.set_column(index);
  block.set_storage(StorageOf(column));
  block.set_values(ValueBytes(column));
  block.set_missing(MaskBytes(column));
}

absl::StatusOr<Column> ViewBlock(v1::Storage storage, std::string_view values,
                                 std::string_view mask, std::shared_ptr<const void> owner) {
  const size_t width = StorageBytes(storage);
  if (width == 0) return BadInput("a block has no known storage");
  if (values.size() % width != 0) return BadInput("a block ends in the middle of a value");
  if (!mask.empty() && (mask.size() != values.size() / width || storage >= v1::STORAGE_FLOAT)) {
    return BadInput("a block's missing marks do not match its values");
  }
  return WithType(storage, [&](auto zero) {
    return Column(Values<decltype(zero)>(values), Values<uint8_t>(mask), std::move(owner));
  });
}

absl::Status ForEachBlock(const TableSource& table,
                          absl::FunctionRef<absl::Status(int column, const Column& block)> visit) {
  for (int column = 0; column < table.column_count(); ++column) {
    for (int64_t begin = 0; begin < table.rows(); begin += kBlockRows) {
      HB_ASSIGN_OR_RETURN(const Column block,
                          table.Read(column, begin, std::min(begin + kBlockRows, table.rows())));
      HB_RETURN_IF_ERROR(visit(column, block));
    }
  }
  return absl::OkStatus();
}

uint64_t BlockChecksum(const Column& block) {
  return Hash64(ValueBytes(block), Hash64(MaskBytes(block), StorageOf(block)));
}

std::string TableId(const v1::TableInfo& info, const std::vector<uint64_t>& checksums) {
  // Should another release encode `info` differently, the table is only uploaded once more.
  Hasher hasher;
  hasher.Add(info.SerializeAsString());
  hasher.Add(Bytes<uint64_t>(checksums));
  return hasher.HexDigest();
}

absl::StatusOr<std::string> TableId(const TableSource& table) {
  std::vector<uint64_t> checksums;
  HB_RETURN_IF_ERROR(ForEachBlock(table, [&](int, const Column& block) {
    checksums.push_back(BlockChecksum(block));
    return absl::OkStatus();
  }));
  return TableId(table.info(), checksums);
}

}  // namespace hornbeam
