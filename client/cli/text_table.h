// Lines up rows of text in columns, for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hornbeam {

class TextTable {
 public:
  // A letter for each column: 'l' aligns it left and 'r' right. The last letter serves any further
  // columns.
  explicit TextTable(std::string alignment) : alignment_(std::move(alignment)) {}

  // Cells go through TerminalSafe. Rows may differ in length.
  void AddRow(std::vector<std::string> cells);
  // Each line starts with `indent` and ends with a line break.
  std::string Render(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace hornbeam
