// Ranks and slots keep the order of values, by whichever method their size and range select.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/tree/ranked_table.h"
#include "core/tree/slots.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

uint32_t KeyAt(KeyView keys, size_t row) {
  return keys.Visit([row](auto key_of) { return key_of(row); });
}

template <typename T>
void ExpectRanks(const std::vector<T>& values) {
  const RankedColumn ranked(Column::Of(values), v1::COLUMN_TYPE_NUMBER);
  std::vector<T> distinct = values;
  std::erase_if(distinct, [](T value) { return std::isnan(value); });
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  ASSERT_EQ(ranked.missing_key(), distinct.size());
  for (size_t row = 0; row < values.size(); ++row) {
    const size_t rank = std::isnan(values[row])
                            ? distinct.size()
                            : std::ranges::lower_bound(distinct, values[row]) - distinct.begin();
    ASSERT_EQ(KeyAt(ranked.keys(), row), rank) << values[row];
  }
}

TEST(RankedColumn, KeepsNeighbouringAndExtremeValuesApart) {
  using Limits = std::numeric_limits<double>;
  for (const size_t count : {100, 70'000}) {
    Random random(count);
    std::vector<double> reals = {
        0.0, -0.0, 1e-30, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
    std::vector<int64_t> wide = {std::numeric_limits<int64_t>::min(),
                                 std::numeric_limits<int64_t>::max()};
    std::vector<int16_t> narrow;
    std::vector<uint8_t> bytes;
    for (size_t i = 0; i < count; ++i) {
      reals.push_back(i % 2 == 0 ? random.Uniform() - 0.5 : std::nextafter(reals.back(), 1));
      wide.push_back((int64_t{1} << 53) + random.Below(2 * count));
      narrow.push_back(static_cast<int16_t>(random.Next()));
      bytes.push_back(random.Next());
    }
    ExpectRanks(reals);
    ExpectRanks(wide);
    ExpectRanks(narrow);
    ExpectRanks(bytes);
  }
}

TEST(RankedTable, HasTheSameKeysByRowAsByColumn) {
  constexpr size_t kRows = 100'001;
  Random random(1);
  v1::TableInfo info;
  info.set_rows(kRows);
  std::vector<Column> columns;
  for (const int distinct : {3, 1000, 1 << 30, 200}) {
    info.mutable_schema()->add_features()->set_type(v1::COLUMN_TYPE_NUMBER);
    std::vector<int32_t> values(kRows);
    for (int32_t& value : values) value = random.Below(distinct);
    columns.push_back(Column::Of(values));
  }
  const auto table = RankedTable::Build(Table(info, columns)).value();
  for (int index = 0; index < table->size(); ++index) {
    ASSERT_NE(table->keys(index, 2).base, table->keys(index, kRows).base);
    for (size_t row = 0; row < kRows; ++row) {
      ASSERT_EQ(KeyAt(table->keys(index, 2), row), KeyAt(table->keys(index, kRows), row));
    }
  }
}

TEST(SlotMapper, KeepsOrderAndTies) {
  Random random(2);
  SlotMapper mapper;
  for (const size_t count : {2, 17, 64, 65, 700, 5000}) {
    for (const uint32_t span : {2U, 100U, 3000U, 60'000U, 2'000'000U, 2'000'000'000U}) {
      std::vector<uint32_t> keys(count + kKernelPadding);
      for (size_t i = 0; i < count; ++i)
        keys[i] = i % 5 == 4 ? keys[i / 2] : 7 + random.Below(span);
      const std::span used = std::span(keys).first(count);
      const Slots slots = mapper.Map({}, used, {std::ranges::min(used), std::ranges::max(used)});
      std::vector<size_t> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](size_t i) { return keys[i]; });
      EXPECT_LT(slots.of_sample[order.back()] - slots.base, slots.count);
      for (size_t i = 1; i < count; ++i) {
        ASSERT_EQ(keys[order[i - 1]] <=> keys[order[i]],
                  slots.of_sample[order[i - 1]] <=> slots.of_sample[order[i]]);
      }
    }
  }
}

}  // namespace
}  // namespace hornbeam
