// Builds columns in the narrowest storage that holds their values, so that equal values get equal
// storage whatever file they came from.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/table/cell_text.h"
#include "core/table/column.h"
#include "hornbeam/v1/column_block.pb.h"

namespace hornbeam {

v1::Storage StorageOf(const Column& column);

// Calls `visit` with a zero of the stored type. Requires a known storage.
template <typename Visit>
auto WithType(v1::Storage storage, Visit visit) {
  switch (storage) {
    case v1::STORAGE_UINT8:
      return visit(uint8_t{});
    case v1::STORAGE_INT16:
      return visit(int16_t{});
    case v1::STORAGE_INT32:
      return visit(int32_t{});
    case v1::STORAGE_INT64:
      return visit(int64_t{});
    case v1::STORAGE_FLOAT:
      return visit(float{});
    default:
      return visit(double{});
  }
}

bool HasFloatingStorage(const Column& column);
int64_t CountMissing(const Column& column);

// Shares `column`'s memory if that is narrowest already.
Column Narrow(const Column& column);

// The parts end to end, in the narrowest storage that holds each part's.
Column Concatenate(std::span<const Column> parts);

// table[codes[row]] for each row.
Column Lookup(const Column& table, const Column& codes);

// Collects numbers, keeping whole ones exact for as long as all are whole.
class NumberBuilder {
 public:
  explicit NumberBuilder(size_t rows) : rows_(rows) { integers_.reserve(rows); }

  void Add(const Number& number) {
    if (floating_) {
      reals_.push_back(number.value);
    } else if (number.whole) {
      integers_.push_back(number.integer);
    } else {
      SwitchToFloating(number.value);
    }
  }
  void AddMissing();
  // Requires that all the rows have been added.
  Column Finish() &&;

 private:
  void SwitchToFloating(double next);

  size_t rows_;
  bool floating_ = false;
  std::vector<int64_t> integers_;
  std::vector<uint8_t> missing_;
  std::vector<double> reals_;
};

}  // namespace hornbeam
