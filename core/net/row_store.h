// The rows of one share, encoded once and kept row by row so that a shuffled batch is quick to
// read.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/net/recipe.h"
#include "core/table/table.h"

namespace hornbeam {

// Immutable once loaded. The recipe must outlive it.
class RowStore {
 public:
  // The stored rows of a block, as indices for Gather.
  struct Block {
    std::vector<uint32_t> training;
    std::vector<uint32_t> validation;
  };

  // Reads through the table once, on the thread pool. Requires a share that the schedule allows.
  static absl::StatusOr<std::unique_ptr<const RowStore>> Load(const TableSource& table,
                                                              const Recipe& recipe,
                                                              const v1::NetworkShare& share);
  // The most that Load needs besides the rows that it stores.
  static int64_t LoadingBytes(const v1::TableInfo& table, const Recipe& recipe, int threads);

  const v1::NetworkShare& share() const { return share_; }
  const Block& block(int group, int lane) const {
    return blocks_[(group - share_.group_begin()) * LaneCount(share_) + lane - share_.lane_begin()];
  }

  // Writes each of `rows` as its record followed by its answer.
  void Gather(std::span<const uint32_t> rows, Matrix out) const;

 private:
  struct Tile;

  RowStore(const Recipe& recipe, const v1::NetworkShare& share);
  // Fills in the blocks and the weights; returns the table's row for each stored row, ascending.
  absl::StatusOr<std::vector<uint32_t>> Deal(const TableSource& table);
  absl::Status Fill(const TableSource& table, const Tile& tile);
  void Encode(size_t column, const Column& cells, std::span<const uint32_t> rows, size_t first);
  Matrix FloatsFrom(size_t first) const {
    return {floats_.get() + first * float_count_, 0, float_count_, float_count_};
  }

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
  // While loading, the stored rows' weights; empty when all are 1.
  std::vector<float> weights_;
};

}  // namespace hornbeam
