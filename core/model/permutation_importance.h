// How much worse any model does when one column's values are shuffled among the rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/model/predictor.h"
#include "core/table/column.h"

namespace hornbeam {

struct ColumnImportance {
  int column = 0;
  // How far the metric worsened, on average over the shuffles; NaN if the rows do not define it.
  double importance = 0;
  // The standard deviation over the shuffles.
  double spread = 0;
};

// Every column costs several predictions of every row, so a large table is sampled as it streams.
class PermutationImportance {
 public:
  PermutationImportance(const v1::Schema& schema, uint64_t seed);

  // `targets` and `weights` are as in Outcomes.
  void Add(std::span<const Column> features, std::span<const double> targets,
           std::span<const double> weights);
  // How many rows are in the sample.
  size_t rows() const { return targets_.size(); }

  // The most important first. Requires rows. `progress` hears how many columns are done, from one
  // thread at a time.
  std::vector<ColumnImportance> Measure(const Predictor& predictor, v1::Metric metric,
                                        absl::FunctionRef<void(size_t)> progress) const;

 private:
  // A number's bits, or an integer or a code, so that nothing is rounded.
  struct Cells {
    v1::ColumnType type;
    std::vector<int64_t> values;
    std::vector<uint8_t> missing;

    void Set(size_t slot, const Column& column, size_t row);
    Column ToColumn() const;
    // The rows to predict again once the cells have been put in `order`.
    std::vector<uint32_t> ChangedRows(std::span<const uint32_t> order) const;
  };

  uint64_t seed_;
  size_t capacity_;
  uint64_t seen_ = 0;
  std::vector<Cells> features_;
  std::vector<double> targets_;
  std::vector<double> weights_;
};

}  // namespace hornbeam
