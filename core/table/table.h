// A training table, wherever it is kept: in memory, in the coordinator's store or across a network.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Rows are numbered with 32 bits.
inline constexpr int64_t kMaxRows = 2'000'000'000;

// 0 for regression.
inline int ClassCount(const v1::Schema& schema) { return schema.target().levels_size(); }

// Thread-safe.
class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual const v1::TableInfo& info() const = 0;
  // Rows [begin, end) of a column.
  virtual absl::StatusOr<Column> Read(int column, int64_t begin, int64_t end) const = 0;

  absl::StatusOr<Column> ReadAll(int column) const { return Read(column, 0, rows()); }
  int64_t rows() const { return info().rows(); }
  const v1::Schema& schema() const { return info().schema(); }
  int feature_count() const { return schema().features_size(); }
  int target_column() const { return feature_count(); }
  // Requires info().weighted().
  int weight_column() const { return feature_count() + 1; }
  int column_count() const { return feature_count() + (info().weighted() ? 2 : 1); }
};

// A table in memory. Reading copies nothing.
class Table final : public TableSource {
 public:
  Table(v1::TableInfo info, std::vector<Column> columns)
      : info_(std::move(info)), columns_(std::move(columns)) {}

  const v1::TableInfo& info() const override { return info_; }
  absl::StatusOr<Column> Read(int column, int64_t begin, int64_t end) const override {
    return columns_[column].Slice(begin, end);
  }

 private:
  v1::TableInfo info_;
  std::vector<Column> columns_;
};

}  // namespace hornbeam
