#include "core/tree/row_masks.h"

#include <algorithm>
#include <utility>

#include "core/tree/ordered_bits.h"

namespace hornbeam {

RowMasks::RowMasks(const v1::ColumnSpec& spec, const Column& values,
                   std::span<const uint32_t> rows) {
  std::vector<std::pair<uint64_t, RowMask>> present;
  present.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const RowMask bit = RowMask{1} << i;
    if (values.missing(rows[i])) {
      missing_ |= bit;
    } else if (spec.type() == v1::COLUMN_TYPE_NUMBER) {
      present.emplace_back(OrderedBits(values.number(rows[i])), bit);
    } else {
      present.emplace_back(OrderedBits(values.integer(rows[i])), bit);
    }
  }
  if (spec.levels_size() <= kMostTabledLevels) by_level_.resize(spec.levels_size());
  for (const auto& [key, bit] : present) {
    if (const uint64_t level = key - OrderedBits(0); level < by_level_.size())
      by_level_[level] |= bit;
  }
  std::ranges::sort(present);
  below_.push_back(0);
  for (const auto& [key, bit] : present) {
    if (keys_.empty() || keys_.back() != key) {
      keys_.push_back(key);
      below_.push_back(below_.back());
    }
    below_.back() |= bit;
  }
}

RowMask RowMasks::AtMost(uint64_t key) const {
  if (keys_.empty()) return 0;
  // Without branches: which way each step goes cannot be predicted.
  size_t first = 0;
  for (size_t count = keys_.size(); count > 1; count -= count / 2) {
    first += keys_[first + count / 2 - 1] <= key ? count / 2 : 0;
  }
  return below_[first + (keys_[first] <= key)];
}

RowMask RowMasks::Among(std::span<const uint32_t> levels) const {
  RowMask rows = 0;
  if (!by_level_.empty()) {
    for (const uint32_t level : levels) rows |= by_level_[level];
  } else if (levels.size() < keys_.size()) {
    for (const uint32_t level : levels) {
      rows |= AtMost(OrderedBits(level)) ^ AtMost(OrderedBits(level) - 1);
    }
  } else {
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (std::ranges::binary_search(levels, keys_[i], {}, OrderedBits<uint32_t>))
        rows |= below_[i + 1] ^ below_[i];
    }
  }
  return rows;
}

void RowMasks::Route(const TreeIndex& tree, uint32_t node, std::span<RowMask> branches) const {
  const v1::ColumnType type = tree.spec(node).type();
  RowMask rest = below_.back();
  if (type == v1::COLUMN_TYPE_CATEGORY) {
    const uint32_t larger = tree.larger_branch(node);
    for (uint32_t branch = 0; branch < branches.size(); ++branch) {
      branches[branch] = branch == larger ? 0 : Among(tree.levels(node, branch));
      rest &= ~branches[branch];
    }
    branches[larger] = rest;
  } else {
    branches[0] =
        AtMost(type == v1::COLUMN_TYPE_NUMBER ? OrderedBits(tree.threshold(node))
                                              : OrderedBits(tree.integer_threshold(node)));
    branches[1] = rest & ~branches[0];
  }
  branches[tree.missing_branch(node)] |= missing_;
}

}  // namespace hornbeam
