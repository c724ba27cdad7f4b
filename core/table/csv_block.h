// Whole rows of CSV text as a Block.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"
#include "core/table/block_source.h"
#include "core/table/csv_layout.h"
#include "core/table/input_file.h"

namespace hornbeam {

// What the blocks of one pass over a file share.
struct CsvFile {
  // `problem`, after the number of the line that holds this byte of the UTF-8 text. Lines are
  // counted only here, by reading the file again.
  absl::Status ErrorAt(int64_t offset, std::string_view problem) const;
  // Fails, with advice on --encoding, unless `text` at `offset` is UTF-8.
  absl::Status CheckText(std::string_view text, int64_t offset) const;

  InputFile input;
  ReadOptions options;
  CsvLayout layout;
  std::atomic<int64_t> separator_rows = 0;
  std::atomic<int64_t> repeated_headers = 0;
  // Quoted cells whose lines are each as wide as a row.
  std::atomic<int64_t> row_like_cells = 0;
};

// `text` starts `offset` bytes into the file and ends with a line end.
std::unique_ptr<Block> MakeCsvBlock(CsvFile& file, std::shared_ptr<arrow::Buffer> text,
                                    int64_t offset);

}  // namespace hornbeam
