// One column of values, in the narrowest storage that holds them exactly.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace hornbeam {

// An immutable view that keeps its memory alive; copies and slices share it. What the values mean
// is in the column's v1::ColumnSpec. Numbers may use any storage; integers, timestamps and category
// codes use integer storage. Floating storage marks a missing value with NaN; integer storage marks
// it in the mask and holds 0. Two slices of one column may differ in storage.
class Column {
 public:
  using Values =
      std::variant<std::span<const uint8_t>, std::span<const int16_t>, std::span<const int32_t>,
                   std::span<const int64_t>, std::span<const float>, std::span<const double>>;

  Column() = default;
  Column(Values values, std::span<const uint8_t> missing_mask, std::shared_ptr<const void> owner)
      : values_(values), missing_mask_(missing_mask), owner_(std::move(owner)) {}

  template <typename T>
  static Column Of(std::vector<T> values, std::vector<uint8_t> missing_mask = {}) {
    auto owner = std::make_shared<std::pair<std::vector<T>, std::vector<uint8_t>>>(
        std::move(values), std::move(missing_mask));
    return {std::span<const T>(owner->first), owner->second, owner};
  }

  // Calls `visitor` with a std::span of the stored type: the way to loop over many rows.
  template <typename Visitor>
  decltype(auto) Visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), values_);
  }

  // A byte a row, not zero where the value is missing. Empty when the mask marks nothing.
  std::span<const uint8_t> missing_mask() const { return missing_mask_; }

  size_t size() const {
    return Visit([](auto values) { return values.size(); });
  }
  size_t bytes() const {
    return Visit([](auto values) { return values.size_bytes(); }) + missing_mask_.size();
  }

  // NaN where missing.
  double number(size_t row) const {
    if (!missing_mask_.empty() && missing_mask_[row] != 0) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    return Visit([row](auto values) { return static_cast<double>(values[row]); });
  }
  bool missing(size_t row) const { return std::isnan(number(row)); }
  // Requires integer storage.
  int64_t integer(size_t row) const {
    return Visit([row](auto values) { return static_cast<int64_t>(values[row]); });
  }

  Column Slice(size_t begin, size_t end) const;
  // A copy of the given rows.
  Column Gather(std::span<const uint32_t> rows) const;

 private:
  Values values_;
  std::span<const uint8_t> missing_mask_;
  std::shared_ptr<const void> owner_;
};

}  // namespace hornbeam
