#include "coordinator/table_file.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <utility>

#include "core/model/table_validation.h"
#include "core/table/column_block.h"
#include "core/table/column_storage.h"
#include "core/util/hash.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// The index's size and checksum.
using Trailer = std::array<uint64_t, 2>;

absl::Status Damaged() {
  return absl::DataLossError(
      "the coordinator's copy of the table cannot be read; delete its jobs and train again");
}

int64_t BlockCount(const v1::TableInfo& info) {
  return (info.rows() + kBlockRows - 1) / kBlockRows;
}

int64_t RowsOfBlock(const v1::TableInfo& info, int64_t block) {
  return std::min(kBlockRows, info.rows() - block * kBlockRows);
}

bool ReadAt(std::ifstream& file, int64_t offset, void* bytes, int64_t size) {
  return file.seekg(offset).read(static_cast<char*>(bytes), size).good();
}

class TableFile final : public TableSource {
 public:
  TableFile(std::string path, v1::StoredTable index)
      : path_(std::move(path)), index_(std::move(index)) {}

  const v1::TableInfo& info() const override { return index_.info(); }

  absl::StatusOr<Column> Read(int column, int64_t begin, int64_t end) const override {
    std::ifstream file(path_, std::ios::binary);
    std::vector<Column> parts;
    for (int64_t row = begin; row < end;) {
      HB_ASSIGN_OR_RETURN(const Column block, ReadBlock(file, column, row / kBlockRows));
      const int64_t first = row % kBlockRows;
      const int64_t count = std::min<int64_t>(end - row, block.size() - first);
      parts.push_back(block.Slice(first, first + count));
      row += count;
    }
    return Concatenate(parts);
  }

 private:
  absl::StatusOr<Column> ReadBlock(std::ifstream& file, int column, int64_t number) const {
    const v1::StoredBlock& stored = index_.columns(column).blocks(number);
    const size_t rows = RowsOfBlock(info(), number);
    const size_t value_bytes = rows * StorageBytes(stored.storage());
    const size_t mask_bytes = stored.masked() ? rows : 0;
    const std::shared_ptr<char[]> buffer =
        std::make_unique_for_overwrite<char[]>(value_bytes + mask_bytes);
    if (!ReadAt(file, stored.offset(), buffer.get(), value_bytes + mask_bytes)) return Damaged();
    absl::StatusOr<Column> block = ViewBlock(stored.storage(), {buffer.get(), value_bytes},
                                             {buffer.get() + value_bytes, mask_bytes}, buffer);
    if (!block.ok() || BlockChecksum(*block) != stored.checksum()) return Damaged();
    return block;
  }

  const std::string path_;
  const v1::StoredTable index_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableFileWriter>> TableFileWriter::Create(StateDir& state,
                                                                         v1::TableInfo info) {
  HB_RETURN_IF_ERROR(ValidateTableInfo(info));
  auto writer = std::make_unique<TableFileWriter>(state);
  const int columns = Table(info, {}).column_count();
  for (int i = 0; i < columns; ++i) writer->index_.add_columns();
  *writer->index_.mutable_info() = std::move(info);
  return writer;
}

absl::Status TableFileWriter::Add(int column, const Column& block) {
  if (column < 0 || column >= index_.columns_size()) {
    return BadInput("the table has no column number ", column);
  }
  v1::StoredColumn& stored = *index_.mutable_columns(column);
  const int64_t number = stored.blocks_size();
  if (number == BlockCount(info())) return BadInput("column number ", column, " has too many rows");
  if (const int64_t rows = RowsOfBlock(info(), number); block.size() != rows) {
    return BadInput("a block of column number ", column, " has ", block.size(), " rows, not ",
                    rows);
  }
  HB_RETURN_IF_ERROR(ValidateValues(info(), column, number * kBlockRows, block));

  v1::StoredBlock& entry = *stored.add_blocks();
  entry.set_offset(file_.size());
  entry.set_storage(StorageOf(block));
  entry.set_masked(!block.missing_mask().empty());
  entry.set_checksum(BlockChecksum(block));
  HB_RETURN_IF_ERROR(file_.Write(ValueBytes(block)));
  return file_.Write(MaskBytes(block));
}

absl::StatusOr<std::string> TableFileWriter::Finish(Shelf& shelf) {
  std::vector<uint64_t> checksums;
  for (int column = 0; column < index_.columns_size(); ++column) {
    const auto& blocks = index_.columns(column).blocks();
    if (blocks.size() != BlockCount(info())) {
      return BadInput("the upload ended before column number ", column, " did");
    }
    for (const v1::StoredBlock& block : blocks) checksums.push_back(block.checksum());
  }
  std::string id = TableId(info(), checksums);
  const std::string index = index_.SerializeAsString();
  const Trailer trailer = {index.size(), Hash64(index)};
  HB_RETURN_IF_ERROR(file_.Write(index));
  HB_RETURN_IF_ERROR(file_.Write({reinterpret_cast<const char*>(&trailer), sizeof trailer}));
  HB_RETURN_IF_ERROR(shelf.Put(id, file_));
  return id;
}

absl::StatusOr<std::shared_ptr<const TableSource>> OpenTableFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t index_end =
      static_cast<int64_t>(file.tellg()) - static_cast<int64_t>(sizeof(Trailer));
  Trailer trailer;
  if (index_end < 0 || !ReadAt(file, index_end, &trailer, sizeof trailer)) return Damaged();
  const auto [size, checksum] = trailer;
  if (size > static_cast<uint64_t>(index_end)) return Damaged();
  std::string bytes(size, '\0');
  v1::StoredTable index;
  if (!ReadAt(file, index_end - size, bytes.data(), size) || Hash64(bytes) != checksum ||
      !index.ParseFromString(bytes)) {
    return Damaged();
  }
  return std::make_shared<TableFile>(path, std::move(index));
}

}  // namespace hornbeam
