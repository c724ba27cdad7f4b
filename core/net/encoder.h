// Turns a table's columns into a network's inputs.
//
// A row becomes a *record* of floats: its dense inputs (the numbers, then their missing flags),
// then for each category column the index of the one indicator that it sets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/net/matrix.h"
#include "core/table/column.h"
#include "hornbeam/v1/network.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// A float holds every index up to here exactly.
inline constexpr size_t kMaxIndicators = size_t{1} << 24;

// Checks a network's encodings of the features and of the target.
absl::Status ValidateEncoding(const v1::Schema& schema, const v1::Network& network);

class Encoder {
 public:
  struct Feature {
    v1::FeatureEncoding encoding;
    // Where the record holds the number, or the index of the indicator.
    size_t slot = 0;
    // Where the record holds a number's missing flag; 0 if it has none.
    size_t flag_slot = 0;
    // Where a category's indicators start among all of them.
    size_t first_indicator = 0;
  };

  // Requires ValidateEncoding.
  explicit Encoder(const v1::Network& network);

  std::span<const Feature> features() const { return features_; }
  size_t dense_inputs() const { return dense_inputs_; }
  size_t categories() const { return categories_; }
  size_t indicators() const { return indicators_; }
  size_t record_size() const { return dense_inputs_ + categories_; }

  // Fills in one feature's part of a record for each of `rows`. The records may lack the slots
  // before `first_slot`.
  void Encode(size_t feature, const Column& column, std::span<const uint32_t> rows, Matrix records,
              size_t first_slot = 0) const;
  // Fills in whole records, for the rows from `first_row` on.
  void EncodeRows(std::span<const Column> features, size_t first_row, Matrix records) const;

 private:
  std::vector<Feature> features_;
  size_t dense_inputs_ = 0;
  size_t categories_ = 0;
  size_t indicators_ = 0;
};

// The input for a value that is not missing.
inline float EncodeNumber(double value, double center, double scale, double limit) {
  // Halved, the difference of two finite values is finite.
  double scaled = (value / 2 - center / 2) * scale * 2;
  scaled = scaled > -limit ? scaled : -limit;
  scaled = scaled < limit ? scaled : limit;
  return scale == 0 ? 0 : static_cast<float>(scaled);
}

}  // namespace hornbeam
