// A column as split search sees it: each value replaced by its rank among the distinct values.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "core/table/column.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Where a column's keys are: `width` bytes for each row, `stride` bytes apart.
struct KeyView {
  const uint8_t* base = nullptr;
  size_t stride = 0;
  int width = 0;

  // Which bits of the four bytes at a key are its own.
  uint32_t mask() const { return ~0U >> (32 - 8 * width); }

  // Calls `visitor` with a function from row to key that is compiled for this width.
  template <typename Visitor>
  decltype(auto) Visit(Visitor&& visitor) const {
    if (width == 1) return visitor(Reader<uint8_t>{base, stride});
    if (width == 2) return visitor(Reader<uint16_t>{base, stride});
    return visitor(Reader<uint32_t>{base, stride});
  }

 private:
  template <typename Key>
  struct Reader {
    const uint8_t* base;
    size_t stride;
    uint32_t operator()(size_t row) const {
      Key key;
      std::memcpy(&key, base + row * stride, sizeof key);
      return key;
    }
  };
};

// A key is a value's rank, from 0. Missing values take the key after the last.
class RankedColumn {
 public:
  RankedColumn() = default;
  RankedColumn(const Column& column, v1::ColumnType type);

  v1::ColumnType type() const { return type_; }
  bool is_category() const { return type_ == v1::COLUMN_TYPE_CATEGORY; }
  KeyView keys() const { return keys_; }
  // Large nodes search an ordered column with very many keys by their leading bits first, if no key
  // is missing or common.
  static constexpr uint32_t kManyKeys = 4096;
  static constexpr int kCoarseBits = 8;
  bool has_coarse_keys() const {
    return !is_category() && key_count() >= 4 * kManyKeys && !has_missing_ && !common_key_;
  }
  int coarse_shift() const { return std::bit_width(key_count() - 1) - kCoarseBits; }
  // A key's value. They ascend. The first requires a column of numbers, and the second any other.
  double number(uint32_t key) const { return floats_.empty() ? doubles_[key] : floats_[key]; }
  int64_t integer(uint32_t key) const { return integers_[key]; }
  // Starts to load a value that is unlikely to be in cache.
  void Prefetch(uint32_t key) const {
    if (missing_key_ < kManyKeys) return;
    if (!floats_.empty()) __builtin_prefetch(floats_.data() + key);
    if (!doubles_.empty()) __builtin_prefetch(doubles_.data() + key);
  }
  uint32_t missing_key() const { return missing_key_; }
  bool has_missing() const { return has_missing_; }
  uint32_t key_count() const { return missing_key_ + (has_missing_ ? 1 : 0); }
  // A key that so many rows have that they are best searched as one.
  std::optional<uint32_t> common_key() const { return common_key_; }
  size_t bytes() const {
    return rows_ * keys_.width + std::span(floats_).size_bytes() +
           std::span(doubles_).size_bytes() + std::span(integers_).size_bytes();
  }

 private:
  template <typename T>
  void Rank(const Column& column, std::span<const T> values);
  template <typename T>
  void RankByCounting(const Column& column, std::span<const T> values, T least, size_t range);
  template <typename T>
  bool RankByHashing(const Column& column, std::span<const T> values);
  template <typename T>
  void RankBySorting(const Column& column, std::span<const T> values);
  void FindCommonKey();
  template <typename T>
  void SetValues(std::vector<T> distinct);
  template <typename KeyOf>
  void StoreKeys(KeyOf key_of);

  v1::ColumnType type_ = v1::COLUMN_TYPE_UNSPECIFIED;
  size_t rows_ = 0;
  KeyView keys_;
  std::shared_ptr<const void> key_owner_;
  // The distinct values, in one of these.
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<int64_t> integers_;
  uint32_t missing_key_ = 0;
  bool has_missing_ = false;
  std::optional<uint32_t> common_key_;
};

}  // namespace hornbeam
