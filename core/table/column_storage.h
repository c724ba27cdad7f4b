// Builds columns in the narrowest storage that holds their values, so that equal values get equal
// storage whatever file they came from.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/table/cell_text.h"
#include "core/table/column.h"

namespace hornbeam {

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
