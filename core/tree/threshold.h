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

// Half way between the two keys' values where that parts them, and else the lower value.
inline void SetThreshold(const RankedColumn& column, uint32_t left_key, uint32_t right_key,
                         v1::Branching& test) {
  const bool only_missing_right = right_key == column.missing_key();
  if (column.type() != v1::COLUMN_TYPE_NUMBER) {
    test.set_integer_threshold(
        only_missing_right ? std::numeric_limits<int64_t>::max()
                           : std::midpoint(column.integer(left_key), column.integer(right_key)));
    return;
  }
  if (only_missing_right) return test.set_threshold(std::numeric_limits<double>::infinity());
  const double low = column.number(left_key), high = column.number(right_key);
  const double middle = WithoutRoundingNoise(low / 2 + high / 2);
  test.set_threshold(low <= middle && middle < high ? middle : low);
}

// For a key between the two, which only a row outside the bag can have.
inline bool IsAboveThreshold(const RankedColumn& column, uint32_t key, const v1::Branching& test) {
  return column.type() == v1::COLUMN_TYPE_NUMBER ? column.number(key) > test.threshold()
                                                 : column.integer(key) > test.integer_threshold();
}

}  // namespace hornbeam
