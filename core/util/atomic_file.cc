#include "core/util/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <set>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

struct Temporaries {
  absl::Mutex mutex;
  std::set<std::string> paths ABSL_GUARDED_BY(mutex);
};

Temporaries& OpenTemporaries() {
  static auto* const temporaries = new Temporaries;
  return *temporaries;
}

// A path that cannot work is the user's to mend; anything else is a failure of the machine.
absl::Status FileError(std::string_view verb, std::string_view path, int error) {
  const bool bad_path = error == EISDIR || error == ENOTDIR || error == EACCES || error == ELOOP ||
                        error == EROFS || error == ENAMETOOLONG;
  absl::StatusCode code = absl::ErrnoToStatusCode(error);
  if (bad_path) code = absl::StatusCode::kInvalidArgument;
  if (error == EFBIG) code = absl::StatusCode::kResourceExhausted;
  return {code,
          absl::StrCat("cannot ", verb, " ", path, ": ", std::generic_category().message(error))};
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : fs::path(".");
}

// Such a name stands for a stream, even if the shell has pointed that at a file.
bool NamesADescriptor(std::string_view path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

bool SyncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  return fsync(descriptor) == 0;
}

}  // namespace

AtomicFile::AtomicFile(std::string path, const FileOptions& options)
    : path_(std::move(path)), options_(options), destination_(path_) {}

absl::StatusOr<std::unique_ptr<AtomicFile>> AtomicFile::Create(const std::string& path,
                                                               const FileOptions& options) {
  std::unique_ptr<AtomicFile> file(new AtomicFile(path, options));
  HB_RETURN_IF_ERROR(file->Open());
  return file;
}

absl::Status AtomicFile::Open() {
  if (path_.empty()) return BadInput("the name of the file to write is empty");
  struct stat old = {};
  const bool exists = options_.replace && stat(path_.c_str(), &old) == 0;
  if (options_.replace && !exists && errno != ENOENT) return Failure();
  if (exists && (!S_ISREG(old.st_mode) || NamesADescriptor(path_))) {
    stream_ = std::fopen(path_.c_str(), "ae");
    return stream_ != nullptr ? absl::OkStatus() : Failure();
  }
  if (exists) {
    // Renaming would get round a file's being read-only.
    if (access(path_.c_str(), W_OK) != 0) return Failure();
    std::error_code error;
    destination_ = fs::canonical(path_, error);
    if (error) return FileError("write", path_, error.value());
  }

  std::random_device random;
  const std::string name = FolderOf(destination_) / absl::StrCat(".hornbeam-", absl::Hex(random()),
                                                                 absl::Hex(random()), ".tmp");
  const mode_t mode = options_.owner_only ? 0600 : exists ? old.st_mode & 0777 : 0666;
  Temporaries& temporaries = OpenTemporaries();
  const absl::MutexLock lock(temporaries.mutex);
  const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) return Failure();
  temporary_ = name;
  temporaries.paths.insert(name);
  if (exists) fchmod(descriptor, mode);  // Puts back what the umask took.
  stream_ = fdopen(descriptor, "w");
  if (stream_ != nullptr) return absl::OkStatus();
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  return Failure();
}

AtomicFile::~AtomicFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (temporary_.empty()) return;
  Temporaries& temporaries = OpenTemporaries();
  const absl::MutexLock lock(temporaries.mutex);
  unlink(temporary_.c_str());
  temporaries.paths.erase(temporary_);
}

absl::Status AtomicFile::Failure() const { return FileError("write", path_, errno); }

absl::Status AtomicFile::Write(std::string_view bytes) {
  if (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream_) == 1) {
    return absl::OkStatus();
  }
  return Failure();
}

absl::Status AtomicFile::Commit() {
  const bool direct = temporary_.empty();
  if (std::fflush(stream_) != 0 || std::ferror(stream_) != 0) return Failure();
  if (options_.sync && !direct && fsync(fileno(stream_)) != 0) return Failure();
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) return Failure();
  if (direct) return absl::OkStatus();
  HB_RETURN_IF_ERROR(Publish());
  return !options_.sync || SyncFolder(FolderOf(destination_)) ? absl::OkStatus() : Failure();
}

absl::Status AtomicFile::Publish() {
  Temporaries& temporaries = OpenTemporaries();
  const absl::MutexLock lock(temporaries.mutex);
  if (options_.replace) {
    if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) return Failure();
  } else {
    // Unlike a rename, a link fails if the name is taken.
    if (link(temporary_.c_str(), destination_.c_str()) != 0) return Failure();
    unlink(temporary_.c_str());
  }
  temporaries.paths.erase(std::exchange(temporary_, ""));
  return absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, std::string_view bytes,
                       const FileOptions& options) {
  HB_ASSIGN_OR_RETURN(const auto file, AtomicFile::Create(path, options));
  HB_RETURN_IF_ERROR(file->Write(bytes));
  return file->Commit();
}

absl::Status CheckWritable(const std::string& path) {
  // Opening and closing a pipe would end its reader's input.
  std::error_code ignored;
  return fs::is_fifo(path, ignored) ? absl::OkStatus() : AtomicFile::Create(path).status();
}

void AbandonOpenFiles() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  Temporaries& temporaries = OpenTemporaries();
  temporaries.mutex.lock();
  for (const std::string& path : temporaries.paths) unlink(path.c_str());
}

absl::Status ReadFileInChunks(const std::string& path,
                              absl::FunctionRef<absl::Status(std::string_view)> consume) {
  constexpr size_t kChunkBytes = 1 << 20;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return FileError("read", path, errno);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  const auto buffer = std::make_unique_for_overwrite<char[]>(kChunkBytes);
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.get(), kChunkBytes));
    if (count < 0) return FileError("read", path, errno);
    if (count == 0) return absl::OkStatus();
    HB_RETURN_IF_ERROR(consume(std::string_view(buffer.get(), count)));
  }
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::string bytes;
  std::error_code no_size;
  if (const auto size = fs::file_size(path, no_size); !no_size) bytes.reserve(size);
  HB_RETURN_IF_ERROR(ReadFileInChunks(path, [&](std::string_view chunk) {
    bytes.append(chunk);
    return absl::OkStatus();
  }));
  return bytes;
}

}  // namespace hornbeam
