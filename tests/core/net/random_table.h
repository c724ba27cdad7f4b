// Seeded tables for the networks' tests.
#pragma once

#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/table/table.h"
#include "core/util/random.h"

namespace hornbeam {

struct RandomTableShape {
  int rows = 200;
  // 0 for regression.
  int classes = 3;
  // Columns of whole numbers from 0 to 255, which come first.
  int bytes = 0;
  // The first of these has missing values.
  int numbers = 3;
  // The levels of each category column. All have missing values.
  std::vector<int> levels = {3, 40};
  bool weighted = true;
};

inline v1::ColumnSpec NumberSpec(std::string_view name) {
  v1::ColumnSpec spec;
  spec.set_name(name);
  spec.set_type(v1::COLUMN_TYPE_NUMBER);
  return spec;
}

inline v1::ColumnSpec CategorySpec(std::string_view name, int levels) {
  v1::ColumnSpec spec;
  spec.set_name(name);
  spec.set_type(v1::COLUMN_TYPE_CATEGORY);
  for (int level = 0; level < levels; ++level) spec.add_levels(absl::StrCat("v", level));
  return spec;
}

// The target follows the last number and the categories, with some noise.
inline Table RandomTable(const RandomTableShape& shape) {
  Random random(shape.rows);
  v1::TableInfo info;
  info.set_rows(shape.rows);
  info.set_weighted(shape.weighted);
  std::vector<Column> columns;
  std::vector<double> signal(shape.rows);
  for (int i = 0; i < shape.bytes; ++i) {
    std::vector<uint8_t> values(shape.rows);
    for (uint8_t& value : values) value = random.Below(256);
    *info.mutable_schema()->add_features() = NumberSpec(absl::StrCat("b", i));
    columns.push_back(Column::Of(values));
  }
  for (int i = 0; i < shape.numbers; ++i) {
    for (double& value : signal) value = random.Uniform();
    std::vector<double> values = signal;
    for (double& value : values) value = i == 0 && random.Below(5) == 0 ? NAN : 100 + 7 * value;
    *info.mutable_schema()->add_features() = NumberSpec(absl::StrCat("x", i));
    columns.push_back(Column::Of(values));
  }
  for (const int levels : shape.levels) {
    std::vector<int32_t> codes(shape.rows);
    std::vector<uint8_t> missing(shape.rows);
    for (int row = 0; row < shape.rows; ++row) {
      missing[row] = random.Below(10) == 0;
      codes[row] = missing[row] ? 0 : random.Below(levels);
      signal[row] += 0.3 * (codes[row] % 2) + 0.05 * random.Uniform();
    }
    *info.mutable_schema()->add_features() = CategorySpec(absl::StrCat("c", levels), levels);
    columns.push_back(Column::Of(codes, missing));
  }
  *info.mutable_schema()->mutable_target() =
      shape.classes > 0 ? CategorySpec("y", shape.classes) : NumberSpec("y");
  std::vector<int32_t> labels;
  labels.reserve(signal.size());
  for (const double value : signal) {
    labels.push_back(static_cast<int>(value * shape.classes) % std::max(shape.classes, 1));
  }
  columns.push_back(shape.classes > 0 ? Column::Of(labels) : Column::Of(signal));
  if (shape.weighted) {
    for (double& weight : signal) weight = 0.1 + random.Uniform();
    columns.push_back(Column::Of(signal));
  }
  return {info, columns};
}

inline std::vector<Column> FeaturesOf(const Table& table) {
  std::vector<Column> features;
  features.reserve(table.feature_count());
  for (int i = 0; i < table.feature_count(); ++i) features.push_back(*table.ReadAll(i));
  return features;
}

}  // namespace hornbeam
