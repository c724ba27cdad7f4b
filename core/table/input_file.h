// One file's bytes, decompressed and transcoded, to be read as often as needed.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"
#include "arrow/util/type_fwd.h"

namespace hornbeam {

enum class FileFormat { kEmpty, kText, kParquet, kArrowFile, kArrowStream };

// Errors do not name the file.
class InputFile {
 public:
  // "-" is standard input. It and any other pipe is first copied to a scratch file.
  static absl::StatusOr<InputFile> Open(const std::string& path);
  static absl::StatusOr<InputFile> FromBytes(std::string_view bytes);

  FileFormat format() const { return format_; }
  // Such as "gzip", or empty.
  std::string compression() const;
  // Whether opening its path again would not give the same bytes.
  bool was_pipe() const { return was_pipe_; }

  // From the start. Text in `encoding`, if that is not empty, comes out as UTF-8.
  absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Stream(
      const std::string& encoding = "") const;
  absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> RandomAccess() const;

 private:
  static absl::StatusOr<InputFile> Identify(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                            bool was_pipe);

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::util::Codec> codec_;
  FileFormat format_ = FileFormat::kText;
  bool was_pipe_ = false;
};

}  // namespace hornbeam
