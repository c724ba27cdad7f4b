// The rows of one share, encoded once and kept row by row so that a shuffled batch is quick to
// read.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/net/loss.h"
#include "core/net/recipe.h"
#include "core/table/row_pick.h"
#include "core/table/table.h"

namespace hornbeam {

// Where a share's rows come from.
struct RowSource {
  const TableSource& table;
  absl::FunctionRef<absl::StatusOr<v1::NetworkGroup>(int)> group;
  // Optional. Used in place of `table`.
  RowPicker pick;
};

// Immutable once loaded. The recipe must outlive it.
class RowStore {
 public:
  // The stored rows of a block, as indices for Gather.
  struct Block {
    std::vector<uint32_t> training;
    std::vector<uint32_t> validation;
  };

  // Reads through the table once, on the thread pool. Requires a share that the schedule allows.
  static absl::StatusOr<std::unique_ptr<const RowStore>> Load(const RowSource& source,
                                                              const Recipe& recipe,
                                                              const v1::NetworkShare& share);
  // The most that Load needs besides the rows that it stores.
  static int64_t LoadingBytes(const v1::TableInfo& table, int threads);

  const v1::NetworkShare& share() const { return share_; }
  const Block& block(int group, int lane) const {
    return blocks_[(group - share_.group_begin()) * LaneCount(share_) + lane - share_.lane_begin()];
  }

  // Writes each of `rows` as its record followed by its answer.
  void Gather(std::span<const uint32_t> rows, Matrix out) const;

 private:
  struct Tile;

  RowStore(const Recipe& recipe, const v1::NetworkShare& share);
  // Adds a group's blocks, with the table's row numbers, and their weights in the same order.
  absl::Status AddGroup(int group, const v1::NetworkGroup& dealt, std::vector<float>& weights);
  // Stores rows in the table's order: renumbers the blocks' rows, and returns the table's row for
  // each stored row.
  absl::StatusOr<std::vector<uint32_t>> Renumber(int64_t table_rows);
  void StoreWeights(std::span<const float> weights);
  absl::Status Fill(const RowSource& source, const Tile& tile);
  // Row `i` of the tile is row `place(i)` of `columns`.
  template <typename Place>
  void EncodeTile(const Tile& tile, std::span<const Column> columns, Place place);
  void Encode(size_t column, const Column& cells, std::span<const uint32_t> rows, size_t first);
  Matrix FloatsFrom(size_t first) const {
    return {floats_.get() + first * float_count_, 0, float_count_, float_count_};
  }
  float* AnswerOf(size_t row) const { return FloatsFrom(row + 1).data - kAnswerColumns; }

  const Recipe& recipe_;
  v1::NetworkShare share_;
  std::vector<Block> blocks_;
  // A stored row is the recipe's byte features as they came, then the rest as floats.
  size_t byte_count_;
  size_t float_count_;
  hwy::AlignedFreeUniquePtr<uint8_t[]> bytes_;
  hwy::AlignedFreeUniquePtr<float[]> floats_;
  Floats byte_scale_;
  Floats byte_offset_;
  float byte_limit_ = 0;
};

}  // namespace hornbeam
