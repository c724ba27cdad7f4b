// A few lines of CSV as rows of any width, for looking at the top and the end of a file.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/table/cell_text.h"

namespace hornbeam {

struct CsvRow {
  // How many cells are not blank.
  size_t filled() const;
  // Blank past the row's end.
  std::string_view cell(size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
  // A line such as ----+----, which database shells and Markdown draw around a table.
  bool IsRule() const;

  // Trimmed.
  std::vector<std::string> cells;
  bool starts_quoted = false;
  // Its bytes in the text, with its line end.
  size_t begin = 0;
  size_t end = 0;
};

using CsvRows = std::span<const CsvRow>;

// The commonest width past one cell, and how many rows have it.
std::pair<size_t, size_t> CommonWidth(CsvRows rows);

// A date or a number, but not a code such as 4G.
bool IsValueText(std::string_view cell);
// Whether nearly all that a column holds in these rows is numbers or dates.
bool HoldsValues(CsvRows rows, size_t column);

// The first rows that are not blank. A row counts only once its line has ended.
std::vector<CsvRow> SplitCsvRows(std::string_view text, char delimiter, size_t max_rows);

// `line` without the spaces that stand between a delimiter and an opening quote, which would make
// the quote a part of the cell.
std::string WithoutSpacesBeforeQuotes(std::string_view line, char delimiter);

// A parsed cell without its spaces, or the quotes that those spaces hid from the parser.
inline std::string_view CleanCell(std::string_view cell, bool quoted) {
  const std::string_view text = Trim(cell);
  const bool hidden_quotes = text.data() != cell.data() && !quoted && text.size() >= 2 &&
                             text[0] == '"' && text.back() == '"';
  return hidden_quotes ? Trim(text.substr(1, text.size() - 2)) : text;
}

// The length of the first line, with its line end.
size_t FirstLineSize(std::string_view text);

}  // namespace hornbeam
