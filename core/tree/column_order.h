// The order in which a node tries the columns.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "core/util/random.h"

namespace hornbeam {

// A single tree's nodes use the table's order. A forest's each have their own, keyed by their path
// and drawn only as far as it is read.
class ColumnOrder {
 public:
  ColumnOrder(int columns, bool shuffled) : shuffled_(shuffled), order_(columns), swaps_(columns) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void Start(uint64_t path) {
    // A short order is quicker to write again than to undo.
    if (order_.size() <= kShort) {
      std::iota(order_.begin(), order_.end(), 0);
      position_ = 0;
    }
    while (shuffled_ && position_ > 0) {
      --position_;
      std::swap(order_[position_], order_[swaps_[position_]]);
    }
    position_ = 0;
    random_ = Random(path);
  }

  // How many columns have been read.
  uint32_t position() const { return position_; }
  bool done() const { return position_ == order_.size(); }

  uint32_t Next() {
    if (shuffled_) {
      swaps_[position_] = position_ + random_.Below(order_.size() - position_);
      std::swap(order_[position_], order_[swaps_[position_]]);
    }
    return order_[position_++];
  }

 private:
  static constexpr size_t kShort = 32;

  bool shuffled_;
  std::vector<uint32_t> order_;
  std::vector<uint32_t> swaps_;
  size_t position_ = 0;
  Random random_{0};
};

}  // namespace hornbeam
