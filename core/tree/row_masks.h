// Routes up to 64 rows through a split at once, as the bits of a word.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/table/column.h"
#include "core/tree/tree_index.h"

namespace hornbeam {

// Bit i stands for the block's row i.
using RowMask = uint64_t;
inline constexpr size_t kMaskRows = 64;

// One column's values over a block of rows.
class RowMasks {
 public:
  RowMasks() = default;
  RowMasks(const v1::ColumnSpec& spec, const Column& values, std::span<const uint32_t> rows);

  bool empty() const { return below_.empty(); }

  // Writes the rows that take each branch of a split on this column, as TreeIndex::TurnAt would.
  void Route(const TreeIndex& tree, uint32_t node, std::span<RowMask> branches) const;

 private:
  static constexpr int kMostTabledLevels = 256;

  RowMask AtMost(uint64_t key) const;
  RowMask Among(std::span<const uint32_t> levels) const;

  // The distinct values present, ascending, as OrderedBits.
  std::vector<uint64_t> keys_;
  // For each key, and one past the last, the rows with a smaller one.
  std::vector<RowMask> below_;
  // The rows with each level, for a category that has few.
  std::vector<RowMask> by_level_;
  RowMask missing_ = 0;
};

}  // namespace hornbeam
