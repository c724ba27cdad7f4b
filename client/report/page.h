// Builds one self-contained HTML page out of text, tables and charts.
//
// The page holds its content as JSON, which assets/page.js draws. Every string is shown as text, so
// callers escape nothing. A value that is not finite leaves a gap in a chart.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nlohmann/json_fwd.hpp"

namespace hornbeam {

// A headline figure.
struct Fact {
  std::string label;
  std::string value;
  std::string note;
};

struct PageTable {
  std::string title;
  std::vector<std::string> header;
  // Columns of numbers are aligned to the right.
  std::vector<std::vector<std::string>> rows;
  std::optional<int> highlighted_row;
};

struct Axis {
  std::string label;
  bool logarithmic = false;
  // Where given, value i stands for names[i].
  std::vector<std::string> names;
};

struct Series {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
  // Dots in place of a line.
  bool scatter = false;
  // A dashed grey line to read the others against, such as a diagonal or zero.
  bool reference = false;
};

// Lines and dots: learning curves, ROC curves, residuals.
struct XyChart {
  struct Mark {
    double x = 0;
    double y = 0;
    std::string label;
  };
  std::string title;
  std::string note;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::optional<Mark> mark;
};

// Horizontal bars from zero, in the order given.
struct BarChart {
  struct Bar {
    std::string label;
    double value = 0;
    // Shown beside the bar.
    std::string text;
    // Draws a whisker this far to each side.
    double spread = 0;
  };
  std::string title;
  std::string note;
  std::vector<Bar> bars;
};

// A shaded grid of numbers: a confusion matrix or a layer's weights.
struct MatrixChart {
  std::string title;
  std::string note;
  // `names` label the columns and the rows, and give their counts.
  Axis columns;
  Axis rows;
  // Row by row, from the top.
  std::vector<double> values;
};

// What a model predicts over two columns, under a sample of real rows.
struct BoundaryChart {
  struct Point {
    double x = 0;
    double y = 0;
    // A class's position in `classes`, or a regression target.
    double value = 0;
  };
  std::string title;
  std::string note;
  Axis x;
  Axis y;
  // The outer edges of the grid. A category of n names runs from -0.5 to n - 0.5.
  double x_min = 0, x_max = 1, y_min = 0, y_max = 1;
  int grid_columns = 0;
  // As Point::value, row by row from y_min up.
  std::vector<double> cells;
  // Empty for regression.
  std::vector<std::string> classes;
  std::vector<Point> points;
};

// Content appears in the order added. Charts that follow one another sit side by side.
class Page {
 public:
  Page(std::string_view title, std::string_view subtitle);
  ~Page();

  void AddSection(std::string_view heading);
  void AddText(std::string_view paragraph);
  // A paragraph that stands out, for a conclusion.
  void AddCallout(std::string_view paragraph);
  void Add(const std::vector<Fact>& facts);
  void Add(const PageTable& table);
  void Add(const XyChart& chart);
  void Add(const BarChart& chart);
  void Add(const MatrixChart& chart);
  void Add(const BoundaryChart& chart);
  // A collapsible tree, in the form that assets/tree.js describes.
  void AddTree(nlohmann::json tree);

  std::string Html() const;

 private:
  void AddBlock(std::string_view kind, nlohmann::json block);

  std::string title_;
  std::unique_ptr<nlohmann::json> content_;
};

}  // namespace hornbeam
