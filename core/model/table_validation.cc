#include "core/model/table_validation.h"

#include <cmath>
#include <string_view>

#include "core/model/model_file.h"
#include "core/table/block_source.h"
#include "core/table/column_meaning.h"
#include "core/table/column_storage.h"
#include "core/table/settled_column.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// `holds` takes a row and its value as stored. Missing rows of integer storage are not asked about.
template <typename Holds>
absl::Status Require(const Column& column, int64_t first_row, std::string_view fault, Holds holds) {
  const std::span<const uint8_t> mask = column.missing_mask();
  return column.Visit([&](auto values) -> absl::Status {
    for (size_t i = 0; i < values.size(); ++i) {
      const bool masked = !mask.empty() && mask[i] != 0;
      if (masked ? values[i] != 0 : !holds(first_row + i, static_cast<double>(values[i]))) {
        return BadInput("row ", first_row + i + 1, " holds ",
                        masked ? "a value under its missing mark" : fault);
      }
    }
    return absl::OkStatus();
  });
}

absl::Status CheckTyped(const v1::TableInfo& info, const v1::ColumnSpec& spec, bool is_target,
                        int64_t first_row, const Column& values) {
  if (spec.type() != v1::COLUMN_TYPE_NUMBER && HasFloatingStorage(values)) {
    return BadInput("its type needs integer storage");
  }
  if (spec.type() != v1::COLUMN_TYPE_CATEGORY) {
    if (!is_target && values.missing_mask().empty()) return absl::OkStatus();
    return Require(values, first_row, "a number that is not finite",
                   [&](int64_t, double value) { return !is_target || std::isfinite(value); });
  }
  // Only a validation file's features can hold categories that training never saw.
  const int64_t own_rows = is_target ? info.rows() : info.rows() - info.validation_rows();
  const int64_t levels = spec.levels_size();
  return Require(values, first_row, "a code that is no level's", [&](int64_t row, double code) {
    return code >= 0 && code < (row < own_rows ? levels : levels + info.validation_rows());
  });
}

absl::Status CheckNoneMissing(const Column& values) {
  return CountMissing(values) == 0 ? absl::OkStatus() : BadInput("it may not have missing values");
}

}  // namespace

absl::Status ValidateTableInfo(const v1::TableInfo& info) {
  const v1::Schema& schema = info.schema();
  HB_RETURN_IF_ERROR(WithContext(ValidateSchema(schema), "the table"));
  if (info.rows() < 1 || info.rows() > kMaxRows) {
    return BadInput("a table has 1 to ", kMaxRows, " rows, not ", info.rows());
  }
  if (info.validation_rows() < 0 || info.validation_rows() >= info.rows()) {
    return BadInput("the table's validation rows must be fewer than its rows");
  }
  if (schema.features_size() > kMaxColumns) {
    return BadInput("a table has at most ", kMaxColumns, " columns");
  }
  if (ClassCount(schema) > kMaxClasses)
    return BadInput("a target has at most ", kMaxClasses, " classes");
  for (const v1::ColumnSpec& feature : schema.features()) {
    if (feature.levels_size() > kMaxLevels) {
      return BadInput("column ", Quoted(feature.name()), " has over ", kMaxLevels, " categories");
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateValues(const v1::TableInfo& info, int column, int64_t first_row,
                            const Column& values) {
  const int features = info.schema().features_size();
  if (column > features) {
    absl::Status status = CheckNoneMissing(values);
    status.Update(
        Require(values, first_row, "a negative or endless weight",
                [](int64_t, double weight) { return weight >= 0 && std::isfinite(weight); }));
    return WithContext(status, "the weights");
  }
  const bool is_target = column == features;
  const v1::ColumnSpec& spec = is_target ? info.schema().target() : info.schema().features(column);
  absl::Status status = is_target ? CheckNoneMissing(values) : absl::OkStatus();
  status.Update(CheckTyped(info, spec, is_target, first_row, values));
  return WithContext(status, absl::StrCat("column ", Quoted(spec.name())));
}

}  // namespace hornbeam
