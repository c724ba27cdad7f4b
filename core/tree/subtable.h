// A compact copy of a small node's rows, so that its whole subtree grows in cache.
#pragma once

#include <cstdint>
#include <vector>

#include "core/tree/node.h"
#include "core/tree/ranked_table.h"
#include "core/tree/scratch.h"

namespace hornbeam {

// Rows are renumbered from 0 in their order, so a subtree comes out as it would from the full bag.
class Subtable {
 public:
  Subtable(const RankedTable& table, const Bag& bag);
  Subtable(const Subtable&) = delete;
  Subtable& operator=(const Subtable&) = delete;

  bool Fits(const Node& node) const {
    return node.samples.size() + node.left_out.size() <= capacity_;
  }

  // Copies the node's rows and renumbers them in place.
  void Load(const Node& node);
  // Gives the node's left-out rows their own numbers back. Its samples are spent.
  void Unload(const Node& node) const;

  // Targets, weights and draws by the new numbers.
  const Bag& bag() const { return bag_; }
  const RankedColumn& column(int index) const { return table_.column(index); }
  KeyView keys(int column) const { return table_.KeysIn(rows_, column); }

  // Calls `visitor` with a function that says whether a column varies among the samples. Short rows
  // are compared whole, which is quicker than column by column.
  template <typename Visitor>
  void VisitVarying(std::span<const Sample> samples, Visitor visitor) {
    if (fields_.empty())
      return visitor([&](uint32_t column) { return !IsConstant(samples, keys(column)); });
    const uint8_t* const differences = differences_.data();
    kernels_.compare_rows(rows_, table_.row_bytes(), samples, differences_.data());
    visitor([differences, fields = fields_.data()](uint32_t column) {
      uint32_t difference;
      std::memcpy(&difference, differences + fields[column].offset, sizeof difference);
      return (difference & fields[column].mask) != 0;
    });
  }

 private:
  const SplitKernels& kernels_ = SplitKernels::Get();
  const RankedTable& table_;
  const Bag& full_bag_;
  size_t capacity_;
  Targets targets_;
  Bag bag_;
  std::vector<uint32_t> own_numbers_;
  Scratch<uint8_t> row_memory_;
  uint8_t* rows_;
  Scratch<uint8_t> differences_;
  // Where each column's key is in a row, and which bits of the four bytes there are its own.
  struct Field {
    uint32_t offset;
    uint32_t mask;
  };
  std::vector<Field> fields_;
};

}  // namespace hornbeam
