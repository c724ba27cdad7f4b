// The order in which a node tries the columns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// A single tree's nodes use the table's order. A forest's tree shuffles the columns a few times,
// and a node's path picks one of those shuffles and where in it to start, going round. Every order
// is then equally likely for a node, at the cost of one lookup.
class ColumnOrder {
 public:
  // An order may be read this far past its end.
  static constexpr size_t kOverrun = 8;

  ColumnOrder(uint32_t columns, const v1::TreeRecipe& recipe);

  std::span<const uint32_t> Of(uint64_t path) const {
    const size_t shuffle = (path >> 32) * shuffles_ >> 32;
    const size_t start = (path & 0xffffffff) * starts_ >> 32;
    return {orders_.data() + 2 * shuffle * columns_ + start, columns_};
  }

 private:
  size_t columns_;
  size_t shuffles_ = 1;
  size_t starts_ = 1;
  // Each shuffle, twice over.
  std::vector<uint32_t> orders_;
};

}  // namespace hornbeam
