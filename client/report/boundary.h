// Draws what a model predicts over two columns, with the others held at typical values.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/report/page.h"
#include "core/model/predictor.h"
#include "core/table/table.h"

namespace hornbeam {

// The features along x and along y.
using Axes = std::array<int, 2>;

// `names` is two features' names with a comma between.
absl::StatusOr<Axes> NamedAxes(const v1::Schema& schema, std::string_view names);
// The two most important features that can be drawn, if there are two.
std::optional<Axes> ImportantAxes(const v1::Schema& schema, const v1::TrainingSummary& summary,
                                  std::span<const double> importances);

class BoundaryDrawer {
 public:
  // `summary` gives the typical values. Reads a sample of the table's rows, to show as points.
  static absl::StatusOr<BoundaryDrawer> Create(const TableSource& table,
                                               const v1::TrainingSummary& summary, Axes axes);

  BoundaryChart Draw(std::string title, const Predictor& predictor) const;
  // Says which columns are held, and at what.
  const std::string& caption() const { return caption_; }

 private:
  // Everything but the title and the cells.
  BoundaryChart frame_;
  // The features of the cells' centres.
  std::vector<Column> grid_;
  std::string caption_;
};

}  // namespace hornbeam
