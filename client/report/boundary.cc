#include "client/report/boundary.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/report/figures.h"
#include "core/model/decision_rule.h"
#include "core/model/row_sample.h"
#include "core/table/value_format.h"
#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int kMostLevelsOnAnAxis = 24;
constexpr size_t kPoints = 400;
constexpr size_t kHeldColumnsNamed = 20;

bool FitsAnAxis(const v1::ColumnSpec& spec) { return spec.levels_size() <= kMostLevelsOnAnAxis; }

// How one column's values lie along an axis.
class Scale {
 public:
  Scale(const v1::ColumnSpec& spec, const v1::ValueRange& range, int cells)
      : spec_(spec), cells_(cells) {
    if (spec.type() == v1::COLUMN_TYPE_CATEGORY) {
      cells_ = std::max(spec.levels_size(), 1);
      low_ = -0.5;
      high_ = cells_ - 0.5;
      return;
    }
    const double margin = range.high() > range.low() ? range.high() / 25 - range.low() / 25
                                                     : std::max(std::abs(range.low()) / 2, 1.0);
    low_ = range.low() - margin;
    high_ = range.high() + margin;
  }

  int cells() const { return cells_; }
  double low() const { return Shown(low_); }
  double high() const { return Shown(high_); }
  bool Holds(double value) const { return value >= low_ && value <= high_; }
  double Centre(int cell) const { return std::lerp(low_, high_, (cell + 0.5) / cells_); }

  // Times are drawn in years.
  double Shown(double value) const {
    constexpr double kSecondsPerYear = 365.2425 * 86400;
    return is_time() ? 1970 + value / spec_.ticks_per_second() / kSecondsPerYear : value;
  }
  // Points of one category are scattered over its band, so that they do not hide each other.
  double Dotted(double value, Random& random) const {
    return spec_.levels().empty() ? Shown(value) : value + 0.7 * (random.Uniform() - 0.5);
  }
  Axis axis() const {
    return {.label = spec_.name() + (is_time() ? " (year)" : ""),
            .names = {spec_.levels().begin(), spec_.levels().end()}};
  }

 private:
  bool is_time() const { return spec_.type() == v1::COLUMN_TYPE_TIMESTAMP; }

  const v1::ColumnSpec& spec_;
  int cells_;
  double low_ = 0;
  double high_ = 0;
};

// NaN is missing.
Column ToColumn(const v1::ColumnSpec& spec, std::vector<double> values) {
  if (spec.type() == v1::COLUMN_TYPE_NUMBER) return Column::Of(std::move(values));
  std::vector<int64_t> whole(values.size());
  std::vector<uint8_t> missing(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    missing[i] = std::isnan(values[i]);
    if (missing[i] == 0) whole[i] = std::llround(std::clamp(values[i], -9.2e18, 9.2e18));
  }
  return Column::Of(std::move(whole), std::move(missing));
}

std::string Caption(const v1::Schema& schema, Axes axes, std::span<const Column> grid) {
  std::vector<std::string> held;
  for (int i = 0; i < schema.features_size(); ++i) {
    if (i == axes[0] || i == axes[1]) continue;
    held.push_back(schema.features(i).name() + " = " + FormatValue(schema.features(i), grid[i], 0));
  }
  const char* const kCommon = "Shading is what each model predicts, and points are real rows.";
  if (held.empty()) return kCommon;
  if (held.size() > kHeldColumnsNamed) {
    const size_t more = held.size() - kHeldColumnsNamed;
    held.resize(kHeldColumnsNamed);
    held.push_back(absl::StrCat("and ", Count(more), " more"));
  }
  return absl::StrCat(kCommon, " The other columns are held at typical values, which the points ",
                      "need not share: ", absl::StrJoin(held, "; "), ".");
}

absl::StatusOr<std::vector<BoundaryChart::Point>> ReadPoints(const TableSource& table, Axes axes,
                                                             const Scale& x, const Scale& y) {
  std::vector<uint32_t> rows(std::min<size_t>(table.rows(), kPoints));
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = SamplePosition(i, rows.size(), table.rows());
  HB_ASSIGN_OR_RETURN(const auto xs, ReadNumbers(table, axes[0], rows));
  HB_ASSIGN_OR_RETURN(const auto ys, ReadNumbers(table, axes[1], rows));
  HB_ASSIGN_OR_RETURN(const auto targets, ReadNumbers(table, table.target_column(), rows));
  Random random(0);
  std::vector<BoundaryChart::Point> points;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!x.Holds(xs[i]) || !y.Holds(ys[i])) continue;
    points.push_back({x.Dotted(xs[i], random), y.Dotted(ys[i], random), targets[i]});
  }
  return points;
}

}  // namespace

absl::StatusOr<Axes> NamedAxes(const v1::Schema& schema, std::string_view names) {
  const auto find = [&](std::string_view name) -> int {
    const auto named = [&](const v1::ColumnSpec& spec) { return spec.name() == name; };
    return std::ranges::find_if(schema.features(), named) - schema.features().begin();
  };
  // A name may hold a comma itself.
  for (size_t at = names.find(','); at != names.npos; at = names.find(',', at + 1)) {
    const Axes axes = {find(names.substr(0, at)), find(names.substr(at + 1))};
    if (std::ranges::max(axes) == schema.features_size() || axes[0] == axes[1]) continue;
    for (const int axis : axes) {
      if (FitsAnAxis(schema.features(axis))) continue;
      return BadInput("--axes: ", Quoted(schema.features(axis).name()), " has more than ",
                      kMostLevelsOnAnAxis, " categories, too many to draw");
    }
    return axes;
  }
  return BadInput("--axes takes the names of two of the models' columns, not ", Quoted(names));
}

std::optional<Axes> ImportantAxes(const v1::Schema& schema, const v1::TrainingSummary& summary,
                                  std::span<const double> importances) {
  std::vector<int> order(importances.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int i) {
    return !FitsAnAxis(schema.features(i)) || !summary.ranges(i).has_typical();
  });
  if (order.size() < 2) return std::nullopt;
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return importances[i]; });
  return Axes{order[0], order[1]};
}

absl::StatusOr<BoundaryDrawer> BoundaryDrawer::Create(const TableSource& table,
                                                      const v1::TrainingSummary& summary,
                                                      Axes axes) {
  const v1::Schema& schema = table.schema();
  // A very wide table gets a coarser grid, as every cell is a whole row.
  const int side = std::clamp<int>(std::sqrt(1e7 / schema.features_size()), 24, 96);
  const Scale x(schema.features(axes[0]), summary.ranges(axes[0]), side);
  const Scale y(schema.features(axes[1]), summary.ranges(axes[1]), side);
  BoundaryDrawer drawer;
  for (int i = 0; i < schema.features_size(); ++i) {
    const v1::ValueRange& range = summary.ranges(i);
    std::vector<double> values(x.cells() * y.cells(), range.has_typical() ? range.typical() : NAN);
    for (size_t cell = 0; cell < values.size(); ++cell) {
      if (i == axes[0]) values[cell] = x.Centre(cell % x.cells());
      if (i == axes[1]) values[cell] = y.Centre(cell / x.cells());
    }
    drawer.grid_.push_back(ToColumn(schema.features(i), std::move(values)));
  }
  drawer.caption_ = Caption(schema, axes, drawer.grid_);
  drawer.frame_ = {.x = x.axis(),
                   .y = y.axis(),
                   .x_min = x.low(),
                   .x_max = x.high(),
                   .y_min = y.low(),
                   .y_max = y.high(),
                   .grid_columns = x.cells(),
                   .classes = {schema.target().levels().begin(), schema.target().levels().end()}};
  HB_ASSIGN_OR_RETURN(drawer.frame_.points, ReadPoints(table, axes, x, y));
  return drawer;
}

BoundaryChart BoundaryDrawer::Draw(std::string title, const Predictor& predictor) const {
  BoundaryChart chart = frame_;
  chart.title = std::move(title);
  chart.cells = predictor.PredictUncalibrated(grid_);
  if (predictor.classes() > 0) {
    const std::vector<int> labels = DecisionRule().Decide(predictor.classes(), chart.cells);
    chart.cells.assign(labels.begin(), labels.end());
  }
  return chart;
}

}  // namespace hornbeam
