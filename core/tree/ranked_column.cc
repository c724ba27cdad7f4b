#include "core/tree/ranked_column.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/tree/ordered_bits.h"

namespace hornbeam {
namespace {

// Beyond this many distinct values, sorting beats a hash table.
constexpr size_t kMaxHashedValues = 1 << 14;
// With no repeat in this many rows, a column is likely to have more.
constexpr size_t kRowsWithoutRepeat = 255;
constexpr double kCommonShare = 0.75;
// A column with many values is slow to search, and twice so with missing ones, so fewer pay to
// merge.
constexpr double kCommonMissingShare = 0.25;

template <typename T>
bool IsMissing(std::span<const T> values, std::span<const uint8_t> mask, size_t row) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(values[row]);
  return !mask.empty() && mask[row] != 0;
}

// Sorts `rows` by value. Each entry gets as many of its value's leading bits as fit above the row
// number, so that one 64-bit sort does nearly all the work; runs that tie on those bits follow.
template <typename T>
void SortRowsByValue(std::span<const T> values, std::span<uint64_t> rows) {
  const int row_bits = std::bit_width(values.size());
  const uint64_t row_mask = (uint64_t{1} << row_bits) - 1;
  uint64_t least = std::numeric_limits<uint64_t>::max(), most = 0;
  for (const uint64_t row : rows) {
    least = std::min(least, OrderedBits(values[row]));
    most = std::max(most, OrderedBits(values[row]));
  }
  if (least >= most) return;
  const int dropped = std::max(0, static_cast<int>(std::bit_width(most - least)) + row_bits - 64);
  for (uint64_t& row : rows) row |= (OrderedBits(values[row]) - least) >> dropped << row_bits;
  hwy::VQSort(rows.data(), rows.size(), hwy::SortAscending());
  for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const uint64_t prefix = rows[begin] >> row_bits;
    for (; end < rows.size() && rows[end] >> row_bits == prefix; ++end) rows[end] &= row_mask;
    // A run's values differ only in the dropped bits, which all fit the second time.
    if (dropped > 0 && end - begin > 1) SortRowsByValue(values, rows.subspan(begin, end - begin));
  }
}

}  // namespace

RankedColumn::RankedColumn(const Column& column, v1::ColumnType type)
    : type_(type), rows_(column.size()) {
  column.Visit([&](auto values) { Rank(column, values); });
  FindCommonKey();
}

// From a sample of the rows. A key that holds most of it must be its median.
void RankedColumn::FindCommonKey() {
  std::vector<uint32_t> sample(std::min<size_t>(rows_, 256));
  if (sample.empty()) return;
  keys_.Visit([&](auto key_of) {
    for (size_t i = 0; i < sample.size(); ++i) sample[i] = key_of(i * rows_ / sample.size());
  });
  const auto median = sample.begin() + std::ssize(sample) / 2;
  std::ranges::nth_element(sample, median);
  if (std::ranges::count(sample, *median) >= kCommonShare * sample.size()) {
    common_key_ = *median;
  } else if (missing_key_ >= kManyKeys &&
             std::ranges::count(sample, missing_key_) >= kCommonMissingShare * sample.size()) {
    common_key_ = missing_key_;
  }
}

template <typename T>
void RankedColumn::Rank(const Column& column, std::span<const T> values) {
  if constexpr (std::is_floating_point_v<T>) {
    has_missing_ = std::ranges::any_of(values, [](T value) { return std::isnan(value); });
  } else {
    has_missing_ = std::ranges::any_of(column.missing_mask(), [](uint8_t m) { return m != 0; });
    if constexpr (sizeof(T) == 1) return RankByCounting(column, values, T{0}, 256);
    T least = 0, most = 0;
    for (const T value : values) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    const uint64_t span = OrderedBits(most) - OrderedBits(least);
    if (span <= 2 * rows_) return RankByCounting(column, values, least, span + 1);
  }
  if (!RankByHashing(column, values)) RankBySorting(column, values);
}

template <typename T>
void RankedColumn::RankByCounting(const Column& column, std::span<const T> values, T least,
                                  size_t range) {
  const auto mask = column.missing_mask();
  std::vector<uint32_t> key_of(range);
  const auto offset = [&](size_t row) { return static_cast<int64_t>(values[row]) - least; };
  if (has_missing_) {
    for (size_t row = 0; row < rows_; ++row) key_of[offset(row)] |= mask[row] == 0 ? 1 : 0;
  } else {
    for (size_t row = 0; row < rows_; ++row) key_of[offset(row)] = 1;
  }
  std::vector<T> distinct;
  for (size_t i = 0; i < range; ++i) {
    if (key_of[i] == 0) continue;
    key_of[i] = distinct.size();
    distinct.push_back(static_cast<T>(least + static_cast<int64_t>(i)));
  }
  const bool own_ranks = !distinct.empty() && distinct.back() == distinct.size() - 1;
  SetValues(std::move(distinct));
  if (sizeof(T) == 1 && own_ranks && !has_missing_) {
    keys_ = {reinterpret_cast<const uint8_t*>(values.data()), 1, 1};
    key_owner_ = std::make_shared<Column>(column);
  } else if (has_missing_) {
    StoreKeys([&](size_t row) { return mask[row] != 0 ? missing_key_ : key_of[offset(row)]; });
  } else {
    StoreKeys([&](size_t row) { return key_of[offset(row)]; });
  }
}

template <typename T>
bool RankedColumn::RankByHashing(const Column& column, std::span<const T> values) {
  // Ids count from 1 in order of appearance; 0 is missing.
  absl::flat_hash_map<uint64_t, uint16_t> id_of;
  std::vector<uint16_t> ids(rows_);
  std::vector<T> distinct;
  for (size_t row = 0; row < rows_; ++row) {
    if (IsMissing(values, column.missing_mask(), row)) continue;
    const auto [entry, added] = id_of.try_emplace(OrderedBits(values[row]), distinct.size() + 1);
    ids[row] = entry->second;
    if (added) distinct.push_back(values[row] + T{0});
    if (distinct.size() > std::min(kMaxHashedValues, 16 + rows_ / 8)) return false;
    if (row == kRowsWithoutRepeat && distinct.size() > row) return false;
  }
  std::ranges::sort(distinct);
  std::vector<uint32_t> key_of(distinct.size() + 1, distinct.size());
  for (size_t key = 0; key < distinct.size(); ++key)
    key_of[id_of[OrderedBits(distinct[key])]] = key;
  SetValues(std::move(distinct));
  StoreKeys([&](size_t row) { return key_of[ids[row]]; });
  return true;
}

template <typename T>
void RankedColumn::RankBySorting(const Column& column, std::span<const T> values) {
  std::vector<uint64_t> order;
  order.reserve(rows_);
  for (size_t row = 0; row < rows_; ++row) {
    if (!IsMissing(values, column.missing_mask(), row)) order.push_back(row);
  }
  SortRowsByValue(values, std::span(order));
  std::vector<T> distinct(order.size());
  for (size_t i = 0; i < order.size(); ++i) distinct[i] = values[order[i]] + T{0};
  std::vector<uint32_t> keys(rows_, std::numeric_limits<uint32_t>::max());
  uint32_t key = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    key += distinct[i] != distinct[key] ? 1 : 0;
    distinct[key] = distinct[i];
    keys[order[i]] = key;
  }
  distinct.resize(key + 1);
  distinct.shrink_to_fit();
  SetValues(std::move(distinct));
  StoreKeys([&](size_t row) { return std::min(keys[row], missing_key_); });
}

template <typename T>
void RankedColumn::SetValues(std::vector<T> distinct) {
  missing_key_ = distinct.size();
  if constexpr (std::is_same_v<T, float>) {
    floats_ = std::move(distinct);
  } else if (type_ == v1::COLUMN_TYPE_NUMBER) {
    doubles_.assign(distinct.begin(), distinct.end());
  } else {
    integers_.assign(distinct.begin(), distinct.end());
  }
}

template <typename KeyOf>
void RankedColumn::StoreKeys(KeyOf key_of) {
  const auto store = [&]<typename Key>(Key) {
    auto keys = std::make_shared_for_overwrite<Key[]>(rows_);
    Key* const out = keys.get();
    for (size_t row = 0, rows = rows_; row < rows; ++row) out[row] = static_cast<Key>(key_of(row));
    keys_ = {reinterpret_cast<const uint8_t*>(out), sizeof(Key), sizeof(Key)};
    key_owner_ = std::move(keys);
  };
  if (key_count() <= 1 << 8) return store(uint8_t{});
  if (key_count() <= 1 << 16) return store(uint16_t{});
  store(uint32_t{});
}

}  // namespace hornbeam
