#include "core/table/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

std::string Folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

absl::Status Failure() {
  const std::string cause = std::generic_category().message(errno);
  return absl::ResourceExhaustedError(absl::StrCat("cannot use a temporary file in ", Folder(),
                                                   ": ", cause,
                                                   "; set TMPDIR to a folder with room"));
}

// Repeats a pread or a pwrite until all of `bytes` has moved.
template <typename Transfer, typename Byte>
absl::Status TransferAll(Transfer transfer, int descriptor, std::span<Byte> bytes, int64_t offset) {
  while (!bytes.empty()) {
    const ssize_t moved = transfer(descriptor, bytes.data(), bytes.size(), offset);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return Failure();
    bytes = bytes.subspan(moved);
    offset += moved;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<ScratchFile>> ScratchFile::Create() {
  std::string path = Folder() + "/hornbeam-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return Failure();
  unlink(path.c_str());
  return std::make_unique<ScratchFile>(descriptor);
}

ScratchFile::~ScratchFile() { close(descriptor_); }

absl::StatusOr<int64_t> ScratchFile::Append(std::span<const std::byte> bytes) {
  const int64_t offset = size_.fetch_add(std::ssize(bytes));
  HB_RETURN_IF_ERROR(TransferAll(pwrite, descriptor_, bytes, offset));
  return offset;
}

absl::Status ScratchFile::Read(int64_t offset, std::span<std::byte> bytes) const {
  return TransferAll(pread, descriptor_, bytes, offset);
}

}  // namespace hornbeam
