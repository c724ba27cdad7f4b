// A column as split search sees it: each value replaced by its rank among the distinct values.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>

#include "core/table/column.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Where a column's keys are: `width` bytes for each row, `stride` bytes apart.
struct KeyView {
  const uint8_t* base = nullptr;
  size_t stride = 0;
  int width = 0;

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
  // The value of each key, ascending, in the column's own storage.
  const Column& values() const { return values_; }
  uint32_t missing_key() const { return missing_key_; }
  bool has_missing() const { return has_missing_; }
  uint32_t key_count() const { return missing_key_ + (has_missing_ ? 1 : 0); }
  // The key that most rows have, if one does by a wide margin.
  std::optional<uint32_t> common_key() const { return common_key_; }
  size_t bytes() const { return rows_ * keys_.width + values_.bytes(); }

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
  Column values_;
  uint32_t missing_key_ = 0;
  bool has_missing_ = false;
  std::optional<uint32_t> common_key_;
};

}  // namespace hornbeam
