// Sort the rows by a column and compare each row's target with the next one's. If the column tells
// nothing, they differ as much as any two rows do; if it gives the target away, hardly at all.
#include "core/table/target_leak.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "core/table/value_format.h"
#include "core/util/parallel.h"
#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int64_t kFewestRows = 50;
constexpr size_t kMostNotices = 3;
// Rows are sampled in runs, as a table on disk is slow to read row by row.
constexpr int64_t kRuns = 16;
// Most columns are cleared by a small sample.
constexpr int64_t kFirstRunRows = 16;
constexpr int64_t kSecondRunRows = 512;
constexpr double kFirstLimit = 0.3;
constexpr double kSecondLimit = 0.02;
// With fewer changes of class expected than this, none at all could be chance.
constexpr double kFewestChanges = 12;

absl::StatusOr<std::vector<double>> Sample(const TableSource& table, int column, int64_t run_rows) {
  const int64_t rows = table.rows() - table.info().validation_rows();
  std::vector<double> sample;
  for (int64_t run = 0; run < kRuns; ++run) {
    const int64_t begin = rows * run / kRuns;
    HB_ASSIGN_OR_RETURN(
        const Column values,
        table.Read(column, begin, std::min(begin + run_rows, rows * (run + 1) / kRuns)));
    for (size_t row = 0; row < values.size(); ++row) {
      sample.push_back(values.missing(row) ? -std::numeric_limits<double>::infinity()
                                           : values.number(row));
    }
  }
  // Rows with equal values must not stay in the file's order, which may be the target's.
  Random(0).Shuffle(std::span(sample));
  return sample;
}

class NeighbourTest {
 public:
  static absl::StatusOr<NeighbourTest> Make(const TableSource& table, int64_t run_rows) {
    NeighbourTest test;
    test.run_rows_ = run_rows;
    test.classes_ = ClassCount(table.schema()) > 0;
    HB_ASSIGN_OR_RETURN(test.target_, Sample(table, table.target_column(), run_rows));
    std::vector<double> sorted = test.target_;
    std::ranges::sort(sorted);
    const auto rows = static_cast<double>(sorted.size());
    for (double& value : test.target_) {
      const auto equal = std::ranges::equal_range(sorted, value);
      const auto ties = static_cast<double>(equal.size());
      // Ranks keep a few huge targets from deciding.
      value = (static_cast<double>(equal.begin() - sorted.begin()) + ties / 2) / rows;
      test.by_chance_ += test.classes_ ? 1 - ties / rows : 2 * (value - 0.5) * (value - 0.5);
      test.changes_by_chance_ += 1 - ties / rows;
    }
    sorted = test.target_;
    std::ranges::sort(sorted);
    test.at_best_ = test.Differences(sorted);
    return test;
  }

  bool decisive() const {
    return changes_by_chance_ >= kFewestChanges && by_chance_ > 2 * at_best_;
  }

  // From 0, if the column orders the rows as the target does, to about 1 if it tells nothing.
  absl::StatusOr<double> Noise(const TableSource& table, int column) const {
    HB_ASSIGN_OR_RETURN(const std::vector<double> values, Sample(table, column, run_rows_));
    std::vector<std::pair<double, size_t>> order(values.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = {values[i], i};
    std::ranges::sort(order);
    std::vector<double> targets(order.size());
    for (size_t i = 0; i < order.size(); ++i) targets[i] = target_[order[i].second];
    return (Differences(targets) - at_best_) / (by_chance_ - at_best_);
  }

 private:
  double Differences(const std::vector<double>& targets) const {
    double sum = 0;
    for (size_t i = 1; i < targets.size(); ++i) {
      const double step = targets[i] - targets[i - 1];
      sum += classes_ ? step != 0 : step * step;
    }
    return sum;
  }

  int64_t run_rows_ = 0;
  bool classes_ = false;
  std::vector<double> target_;
  double by_chance_ = 0;
  double changes_by_chance_ = 0;
  double at_best_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> FindTargetLeaks(const TableSource& table) {
  std::vector<std::string> notices;
  if (table.rows() - table.info().validation_rows() < kFewestRows || table.feature_count() < 2)
    return notices;
  HB_ASSIGN_OR_RETURN(const NeighbourTest first, NeighbourTest::Make(table, kFirstRunRows));
  HB_ASSIGN_OR_RETURN(const NeighbourTest second, NeighbourTest::Make(table, kSecondRunRows));
  if (!second.decisive()) return notices;
  std::vector<uint8_t> leaks(table.feature_count());
  HB_RETURN_IF_ERROR(ParallelForStatus(leaks.size(), [&](size_t column) {
    HB_ASSIGN_OR_RETURN(double noise,
                        first.decisive() ? first.Noise(table, static_cast<int>(column)) : 0.0);
    if (noise > kFirstLimit) return absl::OkStatus();
    HB_ASSIGN_OR_RETURN(noise, second.Noise(table, static_cast<int>(column)));
    leaks[column] = noise <= kSecondLimit;
    return absl::OkStatus();
  }));
  for (int column = 0; column < table.feature_count() && notices.size() < kMostNotices; ++column) {
    if (leaks[column] == 0) continue;
    notices.push_back(absl::StrCat(
        "column ", Quoted(table.schema().features(column).name()),
        " all but gives the target away; --drop it if it will not be known at prediction"));
  }
  return notices;
}

}  // namespace hornbeam
