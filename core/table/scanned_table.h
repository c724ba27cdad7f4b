// The pieces of a whole file, kept in memory or on disk until their columns' meanings are known.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/block_source.h"
#include "core/table/column_store.h"

namespace hornbeam {

// Different columns may be used from different threads.
class ScannedTable {
 public:
  // Both must outlive this.
  ScannedTable(BlockSource& source, ColumnStore& store);

  const SourceHeader& header() const { return source_.header(); }
  // Reads these columns from the start of the file, in place of any pieces that they had.
  absl::Status Scan(std::span<const ColumnRequest> requests);
  const std::vector<std::string>& notices() const { return notices_; }

  size_t blocks() const { return blocks_.size(); }
  int64_t file_rows() const { return file_rows_; }
  // Not counting dropped rows.
  int64_t rows() const { return file_rows_ - dropped_rows_; }

  // Without the dropped rows.
  absl::StatusOr<Piece> Get(int column, size_t block) const;
  bool IsAllText(int column) const;
  // Stores `encoded` in place of the piece that it was made from, and frees that.
  absl::StatusOr<StoredColumn> Replace(int column, size_t block, const Piece& piece,
                                       const Column& encoded);
  void Release(int column, size_t block) { pieces_[column][block] = {}; }
  void Release(int column) { pieces_[column] = {}; }

  // Drops the rows in which `values`, one for each of the block's, is missing, and returns the rest
  // of `values`. At most once for a block.
  Column DropMissing(size_t block, const Column& values);
  // Where a row of a piece that Get gave stands among the file's rows, counted from 1.
  int64_t RowNumber(size_t block, size_t row) const;

 private:
  struct StoredPiece {
    Piece::Kind kind = Piece::Kind::kText;
    int64_t ticks_per_second = 0;
    StoredColumn values, bytes, ends;
  };
  struct BlockRows {
    Column WithoutDropped(const Column& values) const;

    int64_t first = 0;
    size_t count = 0;
    // Ascending.
    std::vector<uint32_t> dropped;
  };

  absl::StatusOr<StoredPiece> Store(const Piece& piece);

  BlockSource& source_;
  ColumnStore& store_;
  // By column, then block.
  std::vector<std::vector<StoredPiece>> pieces_;
  std::vector<BlockRows> blocks_;
  int64_t file_rows_ = 0;
  int64_t dropped_rows_ = 0;
  std::vector<std::string> notices_;
};

}  // namespace hornbeam
