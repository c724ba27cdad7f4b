#include "core/table/column_report.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/table/column_storage.h"
#include "core/util/status.h"
#include "hwy/contrib/sort/vqsort.h"

namespace hornbeam {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;

// The column's different values, each as a key.
struct Tally {
  std::vector<int64_t> distinct;
  int64_t present = 0;
};

// Appends a part's keys. Small whole numbers, which repeat the most, are added only once.
void AddKeys(const Column& part, bool as_doubles, std::vector<bool>& seen_small,
             std::vector<int64_t>& keys) {
  const std::span<const uint8_t> mask = part.missing_mask();
  part.Visit([&]<typename T>(std::span<const T> values) {
    for (size_t row = 0; row < values.size(); ++row) {
      const T value = values[row];
      if (std::isnan(value) || (!mask.empty() && mask[row] != 0)) continue;
      if constexpr (sizeof(T) <= sizeof(uint16_t)) {
        if (seen_small[static_cast<uint16_t>(value)]) continue;
        seen_small[static_cast<uint16_t>(value)] = true;
      }
      // Adding zero makes -0 and 0 one value.
      keys.push_back(as_doubles ? std::bit_cast<int64_t>(value + 0.0)
                                : static_cast<int64_t>(value));
    }
  });
}

absl::StatusOr<Tally> TallyValues(const SettledColumn& column) {
  Tally tally;
  std::vector<int64_t>& keys = tally.distinct;
  size_t rows = 0;
  for (const StoredColumn& part : column.parts) rows += part.size();
  keys.reserve(rows);
  std::vector<bool> seen_small(size_t{1} << 16);
  for (const StoredColumn& part : column.parts) {
    HB_ASSIGN_OR_RETURN(const Column values, part.ReadAll());
    tally.present += static_cast<int64_t>(values.size()) - CountMissing(values);
    AddKeys(values, column.meaning.spec.type() == v1::COLUMN_TYPE_NUMBER, seen_small, keys);
  }
  hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return tally;
}

std::string TypeName(const SettledColumn& column, const std::vector<int64_t>& keys) {
  const v1::ColumnSpec& spec = column.meaning.spec;
  if (spec.type() == v1::COLUMN_TYPE_UNSPECIFIED) return "unknown";
  if (column.present == 0) return "empty";
  if (spec.type() == v1::COLUMN_TYPE_TIMESTAMP) {
    const auto is_midnight = [&](int64_t ticks) {
      return ticks % (kSecondsPerDay * spec.ticks_per_second()) == 0;
    };
    return std::ranges::all_of(keys, is_midnight) ? "date" : "timestamp";
  }
  if (spec.type() != v1::COLUMN_TYPE_CATEGORY) return "number";
  if (!column.unusable.empty()) return "text";
  const auto is_boolean = [](const std::string& level) { return ParseBoolean(level).has_value(); };
  return std::ranges::all_of(spec.levels(), is_boolean) ? "boolean" : "category";
}

}  // namespace

absl::StatusOr<ColumnReport> DescribeColumn(const SettledColumn& column, int64_t rows) {
  HB_ASSIGN_OR_RETURN(const Tally tally, TallyValues(column));
  ColumnReport report = {.type = TypeName(column, tally.distinct)};
  if (column.too_many_levels) report.missing = rows - column.present;
  if (column.parts.empty()) return report;
  report.missing = rows - tally.present;
  report.distinct = std::ssize(tally.distinct);
  return report;
}

}  // namespace hornbeam
