// Where the threshold goes between two keys of an ordered column.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "core/tree/ranked_column.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

// 0.15 in place of 0.15000000000000002.
inline double WithoutRoundingNoise(double value) {
  if (!(std::abs(value) < 1e6)) return value;
  const double rounded = std::llrint(value * 1e9) / 1e9;
  return std::abs(rounded - value) <= 1e-15 * std::abs(value) ? rounded : value;
}

// Half way between two keys' values where that parts them, and else the lower value.
class Threshold {
 public:
  Threshold(const RankedColumn& column, uint32_t left_key, uint32_t right_key) : column_(&column) {
    const bool only_missing_right = right_key == column.missing_key();
    if (!is_number()) {
      if (!only_missing_right)
        integer_ = std::midpoint(column.integer(left_key), column.integer(right_key));
    } else if (!only_missing_right) {
      const double low = column.number(left_key), high = column.number(right_key);
      const double middle = WithoutRoundingNoise(low / 2 + high / 2);
      number_ = low <= middle && middle < high ? middle : low;
    }
  }

  // For a key between the two, which only a row outside the bag can have.
  bool SendsRight(uint32_t key) const {
    return is_number() ? number_ < column_->number(key) : integer_ < column_->integer(key);
  }

  void SetIn(v1::Branching& test) const {
    is_number() ? test.set_threshold(number_) : test.set_integer_threshold(integer_);
  }
  void AppendTo(v1::Tree& tree) const {
    is_number() ? tree.add_threshold(number_) : tree.add_integer_threshold(integer_);
  }

 private:
  bool is_number() const { return column_->type() == v1::COLUMN_TYPE_NUMBER; }

  const RankedColumn* column_;
  double number_ = std::numeric_limits<double>::infinity();
  int64_t integer_ = std::numeric_limits<int64_t>::max();
};

}  // namespace hornbeam
