// Writes files so that a reader sees the old content or the new and never a part; reads them back.
// Every error names the file.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace hornbeam {

struct FileOptions {
  // Once Commit returns, the file survives a power cut.
  bool sync = false;
  // Only its owner can read it, from the first byte on.
  bool owner_only = false;
  // When false, Commit fails with AlreadyExists if something has the name.
  bool replace = true;
};

// Writes a temporary beside `path` and renames it on Commit. Destroyed before that, it leaves no
// trace. A replaced file keeps its permissions and a symbolic link keeps pointing at it. A pipe or
// a device, such as /dev/stdout, is written directly.
class AtomicFile {
 public:
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(const std::string& path,
                                                            const FileOptions& options = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Buffered. A full disk gives ResourceExhausted, here or from Commit.
  absl::Status Write(std::string_view bytes);
  // Requires that it has not been called before.
  absl::Status Commit();

 private:
  AtomicFile(std::string path, const FileOptions& options);
  absl::Status Open();
  absl::Status Publish();
  absl::Status Failure() const;

  const std::string path_;
  const FileOptions options_;
  std::string destination_;  // `path_` with links followed.
  std::string temporary_;    // Empty when writing directly, and after Commit.
  std::FILE* stream_ = nullptr;
};

absl::Status WriteFile(const std::string& path, std::string_view bytes,
                       const FileOptions& options = {});

// Fails as writing `path` would, and changes nothing. For use before long work.
absl::Status CheckWritable(const std::string& path);

// Removes the temporaries of all open AtomicFiles and blocks new ones for good. For a process that
// is about to end without running destructors.
void AbandonOpenFiles();

// A missing file gives NotFound.
absl::StatusOr<std::string> ReadFile(const std::string& path);
// Hands the file to `consume` a megabyte at a time, until that fails.
absl::Status ReadFileInChunks(const std::string& path,
                              absl::FunctionRef<absl::Status(std::string_view)> consume);

}  // namespace hornbeam
