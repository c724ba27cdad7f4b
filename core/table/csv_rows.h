// A few lines of CSV as rows of any width, for looking at the top and the end of a file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/table/cell_text.h"

namespace hornbeam {

struct CsvRow {
  // How many cells are not blank.
  size_t filled() const;

  // Trimmed.
  std::vector<std::string> cells;
  bool starts_quoted = false;
  // Its bytes in the text, with its line end.
  size_t begin = 0;
  size_t end = 0;
};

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
