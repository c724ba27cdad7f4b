#include "core/table/csv_block.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "arrow/buffer.h"
#include "arrow/csv/parser.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/utf8.h"
#include "core/table/arrow_support.h"
#include "core/table/column_survey.h"
#include "core/table/csv_rows.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// A row of another width than the header's, as it stands in the text.
struct OddRow {
  std::string_view text;
  int cells = 0;
};

int64_t CountLines(std::string_view text) {
  const char end = absl::StrContains(text.substr(0, FirstLineSize(text)), '\n') ? '\n' : '\r';
  int64_t lines = 0;
  for (size_t at = text.find(end); at != std::string_view::npos; at = text.find(end, at + 1))
    ++lines;
  return lines;
}

class CsvBlock final : public Block {
 public:
  CsvBlock(CsvFile& file, std::shared_ptr<arrow::Buffer> text, int64_t offset)
      : file_(file),
        columns_(file.layout.header.columns),
        text_(std::move(text)),
        offset_(offset) {}

  absl::Status Load() override {
    const std::string_view text(*text_);
    HB_RETURN_IF_ERROR(file_.CheckText(text, offset_));
    HB_ASSIGN_OR_RETURN(const std::vector<OddRow> odd_rows, Parse(text));
    if (!odd_rows.empty()) {
      HB_ASSIGN_OR_RETURN(const std::string mended, Mend(text, odd_rows));
      HB_ASSIGN_OR_RETURN(const std::vector<OddRow> still_odd, Parse(mended));
      if (!still_odd.empty()) return Ragged(odd_rows[0]);
    }
    HB_RETURN_IF_ERROR(CheckQuotes(text));
    text_.reset();
    FindRowsToSkip();
    return absl::OkStatus();
  }

  size_t rows() const override { return parser_->num_rows() - skipped_.size(); }

  absl::StatusOr<Piece> Read(const ColumnRequest& request) override {
    std::vector<std::string_view> cells = Cells(request.column);
    if (!skipped_.empty()) {
      size_t kept = 0;
      for (size_t row = 0, next = 0; row < cells.size(); ++row) {
        if (next < skipped_.size() && skipped_[next] == row) {
          ++next;
        } else {
          cells[kept++] = cells[row];
        }
      }
      cells.resize(kept);
    }
    const std::optional<Convention> declared = DeclaredDecimalMark(file_.options);
    return PieceFromText(cells, request.form,
                         PointsUnder(declared ? declared : file_.layout.header.decimal_hint));
  }

 private:
  int width() const { return static_cast<int>(columns_.size()); }

  absl::StatusOr<std::vector<OddRow>> Parse(std::string_view text) {
    std::vector<OddRow> odd_rows;
    arrow::csv::ParseOptions options;
    options.delimiter = file_.layout.delimiter;
    // In a file of one column, an empty line is a missing value.
    options.ignore_empty_lines = width() > 1;
    options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      odd_rows.push_back({row.text, row.actual_columns});
      return arrow::csv::InvalidRowResult::Skip;
    };
    parser_.emplace(ArrowPool(), options, width(), /*first_row=*/-1,
                    std::numeric_limits<int32_t>::max());
    uint32_t parsed = 0;
    HB_RETURN_IF_ERROR(FromArrow(parser_->ParseFinal(text, &parsed)));
    if (parsed != text.size())
      return absl::InternalError("a block of CSV was not parsed to its end");
    return odd_rows;
  }

  absl::Status Ragged(const OddRow& row) const {
    const bool spans_lines = row.text.find_first_of("\r\n") != std::string_view::npos;
    return file_.ErrorAt(
        offset_ + (row.text.data() - text_->data_as<char>()),
        absl::StrCat("the row has ", Count(row.cells, "cell"), " where the ",
                     file_.options.no_header ? "first row" : "header", " has ", width(), ": ",
                     Quoted(row.text),
                     spans_lines ? "; is a closing quote missing?" : "; mend or delete it"));
  }

  // A stray quote at the start of a cell swallows the rows up to the next quote, and the parser
  // takes that as one cell. What gives it away is that text follows the closing quote.
  absl::Status CheckQuotes(std::string_view text) const {
    if (!absl::StrContains(text, '"') || CountLines(text) <= parser_->num_rows())
      return absl::OkStatus();
    const auto ends_cell = [&](char c) {
      return c == file_.layout.delimiter || c == '\n' || c == '\r';
    };
    for (size_t open = text.find('"'); open != std::string_view::npos;) {
      size_t close = open;
      if (open == 0 || ends_cell(text[open - 1])) {
        close = text.find('"', open + 1);
        while (close != std::string_view::npos && text[close + 1] == '"')
          close = text.find('"', close + 2);
        if (close == std::string_view::npos) break;
        const bool runs_on = !ends_cell(text[text.find_first_not_of(' ', close + 1)]);
        if (runs_on &&
            text.substr(open, close - open).find_first_of("\r\n") != std::string_view::npos) {
          return file_.ErrorAt(offset_ + static_cast<int64_t>(open),
                               "a quote opens in this row and is not closed; remove it, or double "
                               "it inside a quoted cell");
        }
        const std::string_view cell = text.substr(open, close - open);
        const auto breaks = std::ranges::count(cell, '\n');
        if (breaks > 0 && width() > 1 &&
            std::ranges::count(cell, file_.layout.delimiter) == breaks * (width() - 1)) {
          ++file_.row_like_cells;
        }
      }
      open = text.find('"', close + 1);
    }
    return absl::OkStatus();
  }

  // `text` with each odd row made to fit, or left out if it is blank.
  absl::StatusOr<std::string> Mend(std::string_view text,
                                   const std::vector<OddRow>& odd_rows) const {
    const char delimiter = file_.layout.delimiter;
    const std::string blanks = {delimiter, ' ', '\t'};
    std::string mended;
    for (const OddRow& row : odd_rows) {
      const size_t begin = row.text.data() - text.data();
      mended += text.substr(0, begin);
      text.remove_prefix(begin + row.text.size());
      if (Trim(row.text).find_first_not_of(blanks) == std::string_view::npos) continue;
      const std::optional<std::string> line = Fit(row);
      if (!line) return Ragged(row);
      mended += *line;
    }
    return mended += text;
  }

  // Only blank cells at the end may be cut, and only cells with no name may be added.
  std::optional<std::string> Fit(const OddRow& row) const {
    const char delimiter = file_.layout.delimiter;
    std::string line(row.text);
    int cells = row.cells;
    if (absl::StrContains(line, " \"")) {
      line = WithoutSpacesBeforeQuotes(line, delimiter);
      const std::vector<CsvRow> split = SplitCsvRows(line + "\n", delimiter, 1);
      if (!split.empty()) cells = static_cast<int>(split[0].cells.size());
    }
    for (; cells > width(); --cells) {
      const size_t last = line.rfind(delimiter);
      const std::string_view cell = Trim(std::string_view(line).substr(last + 1));
      if (last == std::string::npos || (!cell.empty() && cell != "\"\"")) return {};
      line.resize(last);
    }
    for (; cells < width(); ++cells) {
      if (!columns_[cells].unnamed || file_.options.no_header) return {};
      line += delimiter;
    }
    return line;
  }

  std::vector<std::string_view> Cells(int column) const {
    std::vector<std::string_view> cells(parser_->num_rows());
    std::string_view* next = cells.data();
    // This visitor cannot fail.
    std::ignore =
        parser_->VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool quoted) {
          *next++ = CleanCell({reinterpret_cast<const char*>(data), size}, quoted);
          return arrow::Status::OK();
        });
    return cells;
  }

  // Rows of only separators, and the headers of files that were joined end to end.
  void FindRowsToSkip() {
    if (width() == 1) return;
    std::vector<uint32_t> blank, headers;
    for (int column = 0; column == 0 || (column < width() && !(blank.empty() && headers.empty()));
         ++column) {
      const std::vector<std::string_view> cells = Cells(column);
      const std::string_view name =
          columns_[column].unnamed ? "" : std::string_view(columns_[column].name);
      const bool may_be_header = file_.layout.header.names_from_first_row && !file_.options.header;
      for (uint32_t row = 0; column == 0 && row < cells.size(); ++row) {
        if (cells[row].empty()) blank.push_back(row);
        if (may_be_header && cells[row] == name) headers.push_back(row);
      }
      std::erase_if(blank, [&](uint32_t row) { return !cells[row].empty(); });
      std::erase_if(headers, [&](uint32_t row) { return cells[row] != name; });
    }
    // Under names such as 0, 1, 2, a row that matches them is data.
    const auto is_word = [](const SourceColumn& column) {
      return !column.unnamed && !ParseNumberText(column.name).any();
    };
    if (!headers.empty() && std::ranges::none_of(columns_, is_word)) headers.clear();
    file_.separator_rows += std::ssize(blank);
    file_.repeated_headers += std::ssize(headers);
    std::ranges::set_union(blank, headers, std::back_inserter(skipped_));
  }

  CsvFile& file_;
  const std::vector<SourceColumn>& columns_;
  std::shared_ptr<arrow::Buffer> text_;
  const int64_t offset_;
  std::optional<arrow::csv::BlockParser> parser_;
  // Ascending.
  std::vector<uint32_t> skipped_;
};

}  // namespace

absl::Status CsvFile::ErrorAt(int64_t offset, std::string_view problem) const {
  HB_ASSIGN_OR_RETURN(const auto stream, input.Stream(options.encoding));
  int64_t line = 1;
  char previous = '\0';
  while (offset > 0) {
    HB_ASSIGN_OR_RETURN(const auto bytes,
                        FromArrow(stream->Read(std::min<int64_t>(offset, 1 << 20))));
    if (bytes->size() == 0) break;
    offset -= bytes->size();
    for (const char c : std::string_view(*bytes)) {
      line += c == '\r' || (c == '\n' && previous != '\r');
      previous = c;
    }
  }
  return BadInput("line ", line, ": ", problem);
}

absl::Status CsvFile::CheckText(std::string_view text, int64_t offset) const {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(text)) return absl::OkStatus();
  std::string_view line;
  for (; arrow::util::ValidateUTF8(line); text.remove_prefix(line.size())) {
    offset += std::ssize(line);
    line = text.substr(0, FirstLineSize(text));
  }
  return ErrorAt(offset, absl::StrCat("the text is not UTF-8: ", Quoted(Trim(line)),
                                      "; name its encoding, as in --encoding windows-1252"));
}

std::unique_ptr<Block> MakeCsvBlock(CsvFile& file, std::shared_ptr<arrow::Buffer> text,
                                    int64_t offset) {
  return std::make_unique<CsvBlock>(file, std::move(text), offset);
}

}  // namespace hornbeam
