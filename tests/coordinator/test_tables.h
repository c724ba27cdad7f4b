// Tables for the tests of the coordinator and the cluster.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/model/model_file.h"
#include "core/table/table.h"
#include "core/util/random.h"

namespace hornbeam {

// Four numbers, and a noisy two-class target that depends on two of them.
inline std::shared_ptr<const Table> NoisyTable(int rows, uint64_t seed = 1) {
  Random random(seed);
  v1::TableInfo info;
  info.set_rows(rows);
  std::vector<Column> columns;
  for (int feature = 0; feature < 4; ++feature) {
    v1::ColumnSpec& spec = *info.mutable_schema()->add_features();
    spec.set_name(absl::StrCat("x", feature));
    spec.set_type(v1::COLUMN_TYPE_NUMBER);
    std::vector<double> values(rows);
    for (double& value : values) value = random.Uniform();
    columns.push_back(Column::Of(std::move(values)));
  }
  v1::ColumnSpec& target = *info.mutable_schema()->mutable_target();
  target.set_name("y");
  target.set_type(v1::COLUMN_TYPE_CATEGORY);
  target.add_levels("no");
  target.add_levels("yes");
  std::vector<uint8_t> labels(rows);
  for (int row = 0; row < rows; ++row) {
    labels[row] = columns[0].number(row) + columns[1].number(row) + random.Uniform() > 1.5;
  }
  columns.push_back(Column::Of(std::move(labels)));
  return std::make_shared<Table>(std::move(info), std::move(columns));
}

inline std::string FileBytes(const v1::Model& model) {
  std::string bytes;
  const absl::Status written = WriteModel(model, [&](std::string_view more) {
    bytes.append(more);
    return absl::OkStatus();
  });
  return written.ok() ? bytes : "";
}

}  // namespace hornbeam
