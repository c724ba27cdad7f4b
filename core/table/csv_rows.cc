#include "core/table/csv_rows.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/match.h"
#include "arrow/csv/parser.h"
#include "core/table/arrow_support.h"

namespace hornbeam {
namespace {

// Leaves `begin` at 0.
std::optional<CsvRow> ParseRow(std::string_view text, char delimiter) {
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  options.ignore_empty_lines = false;
  arrow::csv::BlockParser parser(ArrowPool(), options, /*num_cols=*/-1, /*first_row=*/-1,
                                 /*max_num_rows=*/1);
  uint32_t size = 0;
  if (!parser.Parse(text, &size).ok() || parser.num_rows() == 0) return {};
  CsvRow row = {.starts_quoted = text.starts_with('"'), .end = size};
  const arrow::Status status =
      parser.VisitLastRow([&](const uint8_t* data, uint32_t length, bool quoted) {
        row.cells.emplace_back(CleanCell({reinterpret_cast<const char*>(data), length}, quoted));
        return arrow::Status::OK();
      });
  if (!status.ok()) return {};
  return row;
}

}  // namespace

size_t CsvRow::filled() const { return cells.size() - std::ranges::count(cells, ""); }

bool CsvRow::IsRule() const {
  const bool framed = cells.front().empty() && cells.back().empty();
  bool drawn = false;
  for (const std::string& text : cells) {
    if (text.find_first_not_of("-+: ") != std::string::npos) return false;
    // Up to three dashes may stand for no value.
    drawn |= absl::StrContains(text, framed ? "---" : "----") || absl::StrContains(text, "-+-");
  }
  return drawn;
}

std::pair<size_t, size_t> CommonWidth(CsvRows rows) {
  std::map<size_t, size_t> counts;
  for (const CsvRow& row : rows) counts[row.cells.size()] += row.cells.size() > 1;
  std::pair<size_t, size_t> best = {1, 0};
  for (const auto& entry : counts) {
    if (entry.second > 0 && entry.second >= best.second) best = entry;
  }
  return best;
}

bool IsValueText(std::string_view cell) {
  const NumberText number = ParseNumberText(cell);
  return (number.any() && !number.unit_touches) || ParseDateText(cell).any();
}

bool HoldsValues(CsvRows rows, size_t column) {
  size_t values = 0, words = 0;
  for (const CsvRow& row : rows.first(std::min<size_t>(rows.size(), 20))) {
    const std::string_view cell = row.cell(column);
    if (!IsMissingText(cell) && !IsPlaceholder(cell)) ++(IsValueText(cell) ? values : words);
  }
  return values > 4 * words;
}

std::vector<CsvRow> SplitCsvRows(std::string_view text, char delimiter, size_t max_rows) {
  std::vector<CsvRow> rows;
  for (size_t at = 0; rows.size() < max_rows;) {
    at = text.find_first_not_of("\r\n", at);
    if (at == std::string_view::npos) break;
    // The parser's cost grows with what it is given, and most rows are one line.
    const std::string_view rest = text.substr(at);
    std::optional<CsvRow> row = ParseRow(rest.substr(0, FirstLineSize(rest)), delimiter);
    if (!row) row = ParseRow(rest, delimiter);
    if (!row) break;
    const std::string_view line = rest.substr(0, row->end);
    if (absl::StrContains(line, " \"")) {
      if (auto mended = ParseRow(WithoutSpacesBeforeQuotes(line, delimiter), delimiter))
        row->cells = mended->cells;
    }
    row->begin = at;
    row->end = at += line.size();
    if (row->filled() > 0) rows.push_back(*std::move(row));
  }
  return rows;
}

std::string WithoutSpacesBeforeQuotes(std::string_view line, char delimiter) {
  std::string mended;
  bool inside_quotes = false;
  for (const char c : line) {
    if (c == '"' && !inside_quotes) {
      const size_t kept = mended.find_last_not_of(' ') + 1;
      if (delimiter != ' ' && (kept == 0 || mended[kept - 1] == delimiter)) mended.resize(kept);
    }
    inside_quotes ^= c == '"';
    mended += c;
  }
  return mended;
}

size_t FirstLineSize(std::string_view text) {
  const size_t end =
      std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
  return std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

}  // namespace hornbeam
