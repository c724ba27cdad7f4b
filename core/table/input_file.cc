#include "core/table/input_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "arrow/buffer.h"
#include "arrow/io/compressed.h"
#include "arrow/io/file.h"
#include "arrow/io/memory.h"
#include "arrow/io/transform.h"
#include "arrow/util/compression.h"
#include "core/table/arrow_support.h"
#include "core/table/scratch_file.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using File = std::shared_ptr<arrow::io::RandomAccessFile>;
using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

constexpr int64_t kMagicBytes = 16;
constexpr int64_t kCopyBytes = 1 << 20;

absl::Status SystemError() {
  if (errno == ENOENT) return absl::NotFoundError("no such file");
  return BadInput("cannot read it: ", std::generic_category().message(errno));
}

absl::StatusOr<File> OpenCopyOf(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return SystemError();
  return FromArrow(arrow::io::ReadableFile::Open(copy, ArrowPool()));
}

// Copies what `read` gives, until it gives 0 bytes, to a scratch file.
absl::StatusOr<File> Spool(absl::FunctionRef<absl::StatusOr<int64_t>(std::span<std::byte>)> read) {
  HB_ASSIGN_OR_RETURN(const std::unique_ptr<ScratchFile> scratch, ScratchFile::Create());
  std::vector<std::byte> buffer(kCopyBytes);
  while (true) {
    HB_ASSIGN_OR_RETURN(const int64_t size, read(buffer));
    if (size == 0) return OpenCopyOf(scratch->descriptor());
    HB_RETURN_IF_ERROR(scratch->Append(std::span(buffer).first(size)).status());
  }
}

absl::StatusOr<File> SpoolPipe(int descriptor) {
  return Spool([&](std::span<std::byte> buffer) -> absl::StatusOr<int64_t> {
    const ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (size < 0) return SystemError();
    return size;
  });
}

arrow::Compression::type CompressionOf(std::string_view magic) {
  if (magic.starts_with("\x1f\x8b")) return arrow::Compression::GZIP;
  if (magic.starts_with("\x28\xb5\x2f\xfd")) return arrow::Compression::ZSTD;
  if (magic.starts_with("\x04\x22\x4d\x18")) return arrow::Compression::LZ4_FRAME;
  if (magic.starts_with("BZh") && magic.find("1AY&SY") == 4) return arrow::Compression::BZ2;
  return arrow::Compression::UNCOMPRESSED;
}

absl::StatusOr<FileFormat> FormatOf(std::string_view magic) {
  if (magic.empty()) return FileFormat::kEmpty;
  // A column may be named PAR1; in Parquet a Thrift field header comes next.
  if (magic.starts_with("PAR1") && (magic.size() == 4 || (magic[4] & 0xe0) == 0) &&
      magic.find_first_of("\t\n\r") != 4) {
    return FileFormat::kParquet;
  }
  if (magic.starts_with("ARROW1\0"sv)) return FileFormat::kArrowFile;
  if (magic.starts_with("\xff\xff\xff\xff")) return FileFormat::kArrowStream;
  if (magic.starts_with("PK\x03\x04") || magic.starts_with("\xd0\xcf\x11\xe0")) {
    return BadInput(
        "this is a spreadsheet workbook or a zip archive; save the sheet as CSV (UTF-8), or unpack "
        "the archive");
  }
  if (magic.starts_with("\xfd\x37zXZ"))
    return BadInput("xz is not supported; unpack it, or use gzip or zstd");
  if (magic.starts_with("{\"") || magic.starts_with("[{") || magic.starts_with("[\n")) {
    return BadInput("this looks like JSON; convert it to CSV or Parquet");
  }
  return FileFormat::kText;
}

// Turns a stream's buffers into UTF-8, carrying a character that a buffer cuts over to the next.
class Transcoder {
 public:
  Transcoder(iconv_t converter, std::string encoding)
      : converter_(converter, iconv_close), encoding_(std::move(encoding)) {}

  arrow::Result<std::shared_ptr<arrow::Buffer>> operator()(
      const std::shared_ptr<arrow::Buffer>& input) {
    pending_ += std::string_view(*input);
    std::string output(4 * pending_.size(), '\0');
    char* in = pending_.data();
    char* out = output.data();
    size_t in_left = pending_.size(), out_left = output.size();
    const bool stopped =
        iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1);
    if (stopped && (errno == EILSEQ || input->size() == 0)) {
      return arrow::Status::Invalid("the text is not in ", encoding_, "; check --encoding");
    }
    pending_.erase(0, pending_.size() - in_left);
    output.resize(output.size() - out_left);
    return arrow::Buffer::FromString(std::move(output));
  }

 private:
  std::shared_ptr<void> converter_;
  std::string encoding_;
  std::string pending_;
};

}  // namespace

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError();
  const absl::Cleanup release = [&] { close(descriptor); };
  struct stat facts = {};
  if (fstat(descriptor, &facts) != 0) return SystemError();
  const bool is_pipe = path == "-" || !S_ISREG(facts.st_mode);
  HB_ASSIGN_OR_RETURN(File file, is_pipe ? SpoolPipe(descriptor) : OpenCopyOf(descriptor));
  return Identify(std::move(file), is_pipe);
}

absl::StatusOr<InputFile> InputFile::FromBytes(std::string_view bytes) {
  return Identify(std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes)),
                  false);
}

absl::StatusOr<InputFile> InputFile::Identify(File file, bool was_pipe) {
  InputFile input;
  input.file_ = std::move(file);
  input.was_pipe_ = was_pipe;
  const auto read_magic = [&]() -> absl::StatusOr<std::string> {
    HB_ASSIGN_OR_RETURN(const auto stream, input.Stream());
    HB_ASSIGN_OR_RETURN(const auto magic, FromArrow(stream->Read(kMagicBytes)));
    return magic->ToString();
  };
  HB_ASSIGN_OR_RETURN(std::string magic, read_magic());
  if (const auto compression = CompressionOf(magic);
      compression != arrow::Compression::UNCOMPRESSED) {
    HB_ASSIGN_OR_RETURN(input.codec_, FromArrow(arrow::util::Codec::Create(compression)));
    HB_ASSIGN_OR_RETURN(magic, read_magic());
  }
  HB_ASSIGN_OR_RETURN(input.format_, FormatOf(magic));
  return input;
}

std::string InputFile::compression() const { return codec_ ? codec_->name() : ""; }

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> InputFile::Stream(
    const std::string& encoding) const {
  HB_ASSIGN_OR_RETURN(const int64_t size, FromArrow(file_->GetSize()));
  HB_ASSIGN_OR_RETURN(std::shared_ptr<arrow::io::InputStream> stream,
                      FromArrow(arrow::io::RandomAccessFile::GetStream(file_, 0, size)));
  if (codec_) {
    HB_ASSIGN_OR_RETURN(stream, FromArrow(arrow::io::CompressedInputStream::Make(
                                    codec_.get(), stream, ArrowPool())));
  }
  if (encoding.empty()) return stream;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return BadInput("--encoding ", Quoted(encoding),
                    " is not a name that iconv knows; try windows-1252 or UTF-16");
  }
  return std::make_shared<arrow::io::TransformInputStream>(stream, Transcoder(converter, encoding));
}

absl::StatusOr<File> InputFile::RandomAccess() const {
  if (!codec_) return file_;
  HB_ASSIGN_OR_RETURN(const auto stream, Stream());
  return Spool([&](std::span<std::byte> buffer) {
    return FromArrow(stream->Read(std::ssize(buffer), buffer.data()));
  });
}

}  // namespace hornbeam
