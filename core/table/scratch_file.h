// A temporary file with no name, so that nothing is left behind however the process ends.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

namespace hornbeam {

// Thread-safe.
class ScratchFile {
 public:
  // In TMPDIR.
  static absl::StatusOr<std::unique_ptr<ScratchFile>> Create();
  explicit ScratchFile(int descriptor) : descriptor_(descriptor) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  int descriptor() const { return descriptor_; }
  // Returns where the bytes went.
  absl::StatusOr<int64_t> Append(std::span<const std::byte> bytes);
  absl::Status Read(int64_t offset, std::span<std::byte> bytes) const;

 private:
  const int descriptor_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace hornbeam
