#include "core/table/csv_cursor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/match.h"
#include "arrow/buffer.h"
#include "arrow/csv/chunker.h"
#include "arrow/io/interfaces.h"
#include "core/table/arrow_support.h"
#include "core/table/csv_block.h"
#include "core/table/csv_rows.h"
#include "core/table/value_format.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Small enough to be parsed and converted within a core's cache.
constexpr int64_t kBlockBytes = 1 << 20;
// A wide table gets larger blocks, so that a piece still has many rows.
constexpr int64_t kBlockBytesPerColumn = 4096;
constexpr int64_t kMaxRowBytes = 64 << 20;
constexpr int kHeadLines = 8;
constexpr int kBlocksPerThread = 8;
constexpr int64_t kMaxWaveBytes = 64 << 20;
// Held back from each block, so that the last one has the whole of any footer.
constexpr int64_t kFooterBytes = 1 << 14;

bool HasLines(std::string_view text, int lines) {
  for (; lines > 0 && !text.empty(); --lines) text.remove_prefix(FirstLineSize(text));
  return !text.empty();
}

class CsvCursor final : public BlockCursor {
 public:
  CsvCursor(const InputFile& input, const ReadOptions& options) : file_{input, options} {}

  absl::Status Open(const SourceOptions& options) {
    HB_ASSIGN_OR_RETURN(stream_, file_.input.Stream(options.read.encoding));
    do {
      HB_RETURN_IF_ERROR(ReadMore(std::max(kBlockBytes, pending_->size())));
    } while (!at_end_ && pending_->size() < kMaxRowBytes &&
             !HasLines(pending(), options.read.skip_lines + kHeadLines));

    const std::string_view head = pending().substr(0, pending().find_last_of("\r\n") + 1);
    if (std::ranges::count(pending().substr(0, 64), '\0') > 2 ||
        pending().starts_with("\xff\xfe") || pending().starts_with("\xfe\xff")) {
      return BadInput(
          "this is not CSV in UTF-8, Parquet or Arrow; if it is Unicode text from Windows, pass "
          "--encoding UTF-16");
    }
    if (head.empty() && !at_end_) return TooLong();
    HB_RETURN_IF_ERROR(file_.CheckText(head, 0));
    HB_ASSIGN_OR_RETURN(file_.layout, DetectCsvLayout(head, options));
    for (const std::string& detail : {options.read.encoding, file_.input.compression()}) {
      if (!detail.empty()) absl::StrAppend(&file_.layout.header.format, ", ", detail);
    }
    arrow::csv::ParseOptions parsing;
    parsing.delimiter = file_.layout.delimiter;
    parsing.newlines_in_values = true;
    chunker_ = arrow::csv::MakeChunker(parsing);
    Take(static_cast<int64_t>(file_.layout.data_begin));
    return absl::OkStatus();
  }

  const SourceHeader& header() const override { return file_.layout.header; }

  absl::StatusOr<Wave> Next() override {
    Wave wave;
    const int64_t start = offset_;
    while (std::ssize(wave) < kBlocksPerThread * ThreadCount() && offset_ - start < kMaxWaveBytes &&
           !(at_end_ && pending_->size() == 0)) {
      HB_ASSIGN_OR_RETURN(wave.emplace_back(), NextBlock());
    }
    return wave;
  }

  std::vector<std::string> notices() const override {
    std::vector<std::string> notices = file_.layout.notices;
    if (file_.separator_rows > 0) {
      notices.push_back(absl::StrCat("passed over ", Count(file_.separator_rows, "row"),
                                     " with every cell blank"));
    }
    if (file_.repeated_headers > 0) {
      notices.push_back(
          absl::StrCat("passed over ", Count(file_.repeated_headers, "repeat"), " of the header"));
    }
    if (file_.row_like_cells > 0) {
      notices.push_back(absl::StrCat(
          "found what look like whole rows inside ", Count(file_.row_like_cells, "quoted cell"),
          "; if a quote there is part of the text, double it and quote its cell"));
    }
    return notices;
  }

 private:
  std::string_view pending() const { return std::string_view(*pending_); }

  std::shared_ptr<arrow::Buffer> Take(int64_t bytes) {
    offset_ += bytes;
    return arrow::SliceBuffer(std::exchange(pending_, arrow::SliceBuffer(pending_, bytes)), 0,
                              bytes);
  }

  // At the end of the file, it ends the last line if the file did not.
  absl::Status ReadMore(int64_t bytes) {
    const int64_t wanted = pending_->size() + bytes;
    HB_ASSIGN_OR_RETURN(const std::shared_ptr<arrow::Buffer> buffer,
                        FromArrow(arrow::AllocateBuffer(wanted + 1, ArrowPool())));
    char* const data = buffer->mutable_data_as<char>();
    int64_t size = std::ranges::copy(pending(), data).out - data;
    while (size < wanted && !at_end_) {
      HB_ASSIGN_OR_RETURN(const int64_t got, FromArrow(stream_->Read(wanted - size, data + size)));
      size += got;
      at_end_ = got == 0;
    }
    if (at_end_ && size > 0 && data[size - 1] == '\x1a') --size;  // DOS's end-of-file mark.
    if (at_end_ && size > 0 && data[size - 1] != '\n') data[size++] = '\n';
    pending_ = arrow::SliceBuffer(buffer, 0, size);
    return absl::OkStatus();
  }

  // How many of the first `limit` pending bytes are whole rows.
  absl::StatusOr<int64_t> WholeRows(int64_t limit) const {
    const std::string_view text = pending().substr(0, limit);
    // With no quote, every line end ends a row, and the text need not be lexed.
    auto size = static_cast<int64_t>(text.find_last_of("\r\n") + 1);
    if (absl::StrContains(text, '"')) {
      std::shared_ptr<arrow::Buffer> whole, partial;
      HB_RETURN_IF_ERROR(
          FromArrow(chunker_->Process(arrow::SliceBuffer(pending_, 0, limit), &whole, &partial)));
      size = whole->size();
    }
    return size > 0 && pending().substr(size - 1).starts_with("\r\n") ? size + 1 : size;
  }

  absl::Status TooLong() const {
    return file_.ErrorAt(offset_, absl::StrCat("the row is longer than ", kMaxRowBytes >> 20,
                                               " MiB; is a closing quote missing?"));
  }

  absl::StatusOr<std::unique_ptr<Block>> NextBlock() {
    const int64_t offset = offset_;
    const int64_t block_bytes = std::clamp<int64_t>(
        kBlockBytesPerColumn * std::ssize(header().columns), kBlockBytes, kMaxRowBytes / 2);
    for (int64_t wanted = block_bytes; !at_end_; wanted *= 2) {
      if (wanted > 2 * kMaxRowBytes - 1) return TooLong();
      if (pending_->size() < wanted / 2 || wanted > block_bytes)
        HB_RETURN_IF_ERROR(ReadMore(wanted));
      if (at_end_) break;
      HB_ASSIGN_OR_RETURN(const int64_t size, WholeRows(pending_->size() - kFooterBytes));
      if (size > 0) return MakeCsvBlock(file_, Take(size), offset);
    }
    return LastBlock();
  }

  absl::StatusOr<std::unique_ptr<Block>> LastBlock() {
    const int64_t offset = offset_;
    HB_ASSIGN_OR_RETURN(const int64_t whole, WholeRows(pending_->size()));
    if (whole < pending_->size())
      return file_.ErrorAt(offset + whole, "a quote opens in this row and is never closed");
    const std::shared_ptr<arrow::Buffer> text = Take(whole);
    std::string_view rows(*text);
    if (!file_.options.header) {
      HB_ASSIGN_OR_RETURN(rows,
                          WithoutFooter(rows, offset == file_.layout.data_begin, file_.layout));
    }
    // Blank lines that end the file are not rows, even in a file of one column.
    const size_t last = rows.find_last_not_of(" \r\n");
    const size_t size =
        last == std::string_view::npos ? 0 : last + FirstLineSize(rows.substr(last));
    return MakeCsvBlock(file_, arrow::SliceBuffer(text, 0, static_cast<int64_t>(size)), offset);
  }

  CsvFile file_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::unique_ptr<arrow::Chunker> chunker_;
  // Text that has been read and is in no block yet, and its place in the file.
  std::shared_ptr<arrow::Buffer> pending_ = std::make_shared<arrow::Buffer>(std::string_view(""));
  int64_t offset_ = 0;
  bool at_end_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BlockCursor>> OpenCsv(const InputFile& file,
                                                     const SourceOptions& options) {
  auto cursor = std::make_unique<CsvCursor>(file, options.read);
  HB_RETURN_IF_ERROR(cursor->Open(options));
  if (cursor->header().columns.empty()) return nullptr;
  return cursor;
}

}  // namespace hornbeam
