#include "core/table/scanned_table.h"

#include <algorithm>
#include <utility>

#include "core/table/column_storage.h"
#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {

ScannedTable::ScannedTable(BlockSource& source, ColumnStore& store)
    : source_(source), store_(store), pieces_(source.header().columns.size()) {}

absl::Status ScannedTable::Scan(std::span<const ColumnRequest> requests) {
  const auto changed = [] { return BadInput("the file changed while it was being read"); };
  const bool first_pass = blocks_.empty();
  for (const ColumnRequest& request : requests) Release(request.column);
  HB_ASSIGN_OR_RETURN(const std::unique_ptr<BlockCursor> cursor, source_.Start());
  size_t next = 0;
  while (true) {
    HB_ASSIGN_OR_RETURN(const std::vector<BlockPieces> wave, ReadWave(*cursor, requests));
    if (wave.empty()) break;
    for (const BlockPieces& block : wave) {
      if (first_pass) {
        blocks_.push_back({file_rows_, block.rows});
        file_rows_ += static_cast<int64_t>(block.rows);
      }
      if (file_rows_ > kMaxRows) return BadInput("it has more than ", kMaxRows, " rows");
      if (next == blocks_.size() || blocks_[next].count != block.rows) return changed();
      ++next;
      for (size_t r = 0; r < requests.size(); ++r) {
        HB_ASSIGN_OR_RETURN(pieces_[requests[r].column].emplace_back(), Store(block.pieces[r]));
      }
    }
  }
  notices_ = cursor->notices();
  return next == blocks_.size() ? absl::OkStatus() : changed();
}

absl::StatusOr<ScannedTable::StoredPiece> ScannedTable::Store(const Piece& piece) {
  StoredPiece stored = {piece.kind, piece.ticks_per_second};
  HB_ASSIGN_OR_RETURN(stored.values, store_.Put(piece.values));
  HB_ASSIGN_OR_RETURN(stored.bytes, store_.Put(piece.dictionary.bytes()));
  HB_ASSIGN_OR_RETURN(stored.ends, store_.Put(piece.dictionary.ends()));
  return stored;
}

absl::StatusOr<Piece> ScannedTable::Get(int column, size_t block) const {
  const StoredPiece& stored = pieces_[column][block];
  HB_ASSIGN_OR_RETURN(const Column values, stored.values.ReadAll());
  HB_ASSIGN_OR_RETURN(Column bytes, stored.bytes.ReadAll());
  HB_ASSIGN_OR_RETURN(Column ends, stored.ends.ReadAll());
  return Piece{stored.kind, blocks_[block].WithoutDropped(values), stored.ticks_per_second,
               Dictionary(std::move(bytes), std::move(ends))};
}

absl::StatusOr<StoredColumn> ScannedTable::Replace(int column, size_t block, const Piece& piece,
                                                   const Column& encoded) {
  const StoredPiece stored = std::exchange(pieces_[column][block], {});
  const auto address = [](auto values) -> const void* { return values.data(); };
  // Most numbers come through encoding untouched, and need not be written out twice.
  if (blocks_[block].dropped.empty() && encoded.Visit(address) == piece.values.Visit(address))
    return stored.values;
  return store_.Put(encoded);
}

bool ScannedTable::IsAllText(int column) const {
  return std::ranges::all_of(
      pieces_[column], [](const StoredPiece& piece) { return piece.kind == Piece::Kind::kText; });
}

Column ScannedTable::DropMissing(size_t block, const Column& values) {
  if (CountMissing(values) == 0) return values;
  for (uint32_t row = 0; row < values.size(); ++row) {
    if (values.missing(row)) blocks_[block].dropped.push_back(row);
  }
  dropped_rows_ += std::ssize(blocks_[block].dropped);
  return blocks_[block].WithoutDropped(values);
}

int64_t ScannedTable::RowNumber(size_t block, size_t row) const {
  for (const uint32_t dropped : blocks_[block].dropped) {
    if (dropped > row) break;
    ++row;
  }
  return blocks_[block].first + static_cast<int64_t>(row) + 1;
}

Column ScannedTable::BlockRows::WithoutDropped(const Column& values) const {
  if (dropped.empty()) return values;
  std::vector<uint32_t> kept;
  kept.reserve(count - dropped.size());
  for (uint32_t row = 0; row < count; ++row) {
    const size_t next = row - kept.size();
    if (next == dropped.size() || dropped[next] != row) kept.push_back(row);
  }
  return Narrow(values.Gather(kept));
}

}  // namespace hornbeam
