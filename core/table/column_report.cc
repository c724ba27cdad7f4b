#include "core/table/column_report.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;

// A key for each value that is not missing, sorted.
absl::StatusOr<std::vector<int64_t>> SortedValues(const SettledColumn& column) {
  const bool doubles = column.meaning.spec.type() == v1::COLUMN_TYPE_NUMBER;
  std::vector<int64_t> keys;
  for (const StoredColumn& part : column.parts) {
    HB_ASSIGN_OR_RETURN(const Column values, part.ReadAll());
    for (size_t row = 0; row < values.size(); ++row) {
      if (values.missing(row)) continue;
      // Adding zero makes -0 and 0 one value.
      keys.push_back(doubles ? std::bit_cast<int64_t>(values.number(row) + 0.0)
                             : values.integer(row));
    }
  }
  std::ranges::sort(keys);
  return keys;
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
  HB_ASSIGN_OR_RETURN(std::vector<int64_t> keys, SortedValues(column));
  ColumnReport report = {.type = TypeName(column, keys)};
  if (column.too_many_levels) report.missing = rows - column.present;
  if (column.parts.empty()) return report;
  report.missing = rows - std::ssize(keys);
  report.distinct = std::ranges::unique(keys).begin() - keys.begin();
  return report;
}

}  // namespace hornbeam
