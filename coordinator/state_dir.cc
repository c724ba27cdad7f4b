#include "coordinator/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/util/atomic_file.h"
#include "core/util/hash.h"
#include "core/util/status.h"
#include "rpc/random_id.h"

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;
constexpr char kFormatFile[] = "FORMAT";
constexpr char kFormatPrefix[] = "hornbeam-state ";
constexpr char kPartialFolder[] = "partial";
constexpr const char* kFolders[] = {kJobsFolder,   kModelsFolder,         kCheckpointsFolder,
                                    kTablesFolder, kUploadedModelsFolder, kPartialFolder};
constexpr size_t kChecksumDigits = 16;

// Clients read these messages, so they do not say where the folder is.
absl::Status DiskError() {
  const int error = errno;
  const std::string reason = std::generic_category().message(error);
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    return absl::ResourceExhaustedError(absl::StrCat("the coordinator's disk is full (", reason,
                                                     "); make room with `hornbeam jobs delete`"));
  }
  return absl::InternalError(absl::StrCat("the coordinator cannot write its state: ", reason));
}

int64_t SizeOf(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    const auto size = fs::file_size(path, error);
    return error ? 0 : static_cast<int64_t>(size);
  }
  int64_t size = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error))
    size += SizeOf(entry);
  return size;
}

std::string Checksum(std::string_view bytes, uint64_t salt) {
  return absl::StrCat(absl::Hex(Hash64(bytes, salt), absl::kZeroPad16));
}

}  // namespace

bool IsStateId(std::string_view id) {
  return !id.empty() && std::ranges::all_of(id, absl::ascii_isxdigit);
}

StateFile::StateFile(StateDir& state, bool within_quota)
    : state_(state), within_quota_(within_quota) {}

StateFile::~StateFile() {
  if (mapping_ != nullptr) munmap(mapping_, size_);
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  state_.used_bytes_ -= size_;
}

absl::Status StateFile::Open() {
  if (descriptor_ >= 0) return absl::OkStatus();
  const fs::path path = state_.root_ / kPartialFolder / RandomHex(8);
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor_ < 0) return DiskError();
  temporary_ = path;
  return absl::OkStatus();
}

absl::Status StateFile::Write(std::string_view bytes) {
  HB_RETURN_IF_ERROR(Open());
  size_ += bytes.size();
  const int64_t used = state_.used_bytes_ += bytes.size();
  if (within_quota_ && state_.quota_bytes() > 0 && used > state_.quota_bytes()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the coordinator's state folder is at its --state-quota of ",
                     state_.quota_bytes(), " bytes; make room with `hornbeam jobs delete`"));
  }
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) return DiskError();
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status StateFile::Commit(const fs::path& name) {
  HB_RETURN_IF_ERROR(Open());
  if (state_.options_.sync && fsync(descriptor_) != 0) return DiskError();
  const fs::path path = state_.PathOf(name);
  const fs::path folder = path.parent_path();
  if (mkdir(folder.c_str(), 0700) == 0) HB_RETURN_IF_ERROR(state_.SyncFolder(folder.parent_path()));
  const int64_t replaced = SizeOf(path);
  if (rename(temporary_.c_str(), path.c_str()) != 0) return DiskError();
  temporary_.clear();
  state_.used_bytes_ -= replaced;
  return state_.SyncFolder(folder);
}

absl::StatusOr<std::string_view> StateFile::Map() {
  if (size_ == 0) return "";
  void* const mapping = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (mapping == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot read the upload back");
  mapping_ = mapping;
  return std::string_view(static_cast<const char*>(mapping_), size_);
}

absl::StatusOr<std::unique_ptr<StateDir>> StateDir::Open(const StateOptions& options) {
  auto state = std::make_unique<StateDir>();
  state->options_ = options;
  state->root_ = options.path;
  const std::string context = absl::StrCat("state folder ", options.path);
  HB_RETURN_IF_ERROR(WithContext(state->Lock(), context));
  HB_RETURN_IF_ERROR(WithContext(state->CheckFormat(), context));

  std::error_code ignored;
  fs::remove_all(state->PathOf(kPartialFolder), ignored);
  for (const char* folder : kFolders) {
    if (mkdir(state->PathOf(folder).c_str(), 0700) != 0 && errno != EEXIST) {
      return WithContext(DiskError(), context);
    }
    state->used_bytes_ += SizeOf(state->PathOf(folder));
  }
  HB_RETURN_IF_ERROR(state->SyncFolder(state->root_));
  // The folder may be new itself. Its parent need not be ours to read.
  state->SyncFolder(state->root_ / "..").IgnoreError();
  return state;
}

StateDir::~StateDir() {
  if (lock_ >= 0) close(lock_);
}

absl::Status StateDir::Lock() {
  std::error_code error;
  fs::create_directories(root_, error);
  if (error) return BadInput("it cannot be made: ", error.message());
  // A folder that holds other things too keeps its permissions; ours within it are private anyway.
  if (fs::is_empty(root_, error)) chmod(root_.c_str(), 0700);
  lock_ = open(PathOf("LOCK").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock_ < 0) return BadInput("it cannot be written: ", std::generic_category().message(errno));
  if (flock(lock_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return absl::ErrnoToStatus(errno, "it cannot be locked");
  return absl::FailedPreconditionError(
      "another coordinator is using it; choose another with --state-dir");
}

absl::Status StateDir::CheckFormat() {
  const absl::StatusOr<std::string> text = ReadFile(PathOf(kFormatFile));
  if (absl::IsNotFound(text.status())) {
    // Whatever is in these folders may be deleted, so they must be ours from the start.
    for (const char* folder : kFolders) {
      if (std::error_code ignored; fs::exists(PathOf(folder), ignored)) {
        return BadInput("it holds '", folder, "' but no ", kFormatFile,
                        " file, so it is not a coordinator's; choose another with --state-dir");
      }
    }
    return WriteFile(PathOf(kFormatFile), absl::StrCat(kFormatPrefix, kFormatVersion, "\n"),
                     {.sync = options_.sync, .owner_only = true});
  }
  HB_RETURN_IF_ERROR(text.status());
  std::string_view rest = *text;
  int version = 0;
  if (!absl::ConsumePrefix(&rest, kFormatPrefix) || !absl::SimpleAtoi(rest, &version) ||
      version < 1) {
    return BadInput("its ", kFormatFile, " file is not a coordinator's");
  }
  if (version <= kFormatVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("it has format ", version,
                                                    ", and this release reads up to format ",
                                                    kFormatVersion, "; upgrade Hornbeam"));
}

absl::Status StateDir::SyncFolder(const fs::path& folder) const {
  if (!options_.sync) return absl::OkStatus();
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return DiskError();
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  return fsync(descriptor) == 0 ? absl::OkStatus() : DiskError();
}

std::vector<std::string> StateDir::List(const fs::path& folder) const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(PathOf(folder), ignored)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

absl::Status StateDir::Remove(const fs::path& name) {
  const fs::path path = PathOf(name);
  const int64_t size = SizeOf(path);
  std::error_code error;
  if (fs::remove_all(path, error) == 0) return absl::OkStatus();
  if (error) {
    errno = error.value();
    return DiskError();
  }
  used_bytes_ -= size;
  return SyncFolder(path.parent_path());
}

absl::Status StateDir::WriteRecord(const fs::path& name, std::string_view bytes, uint64_t salt,
                                   bool within_quota) {
  StateFile file(*this, within_quota);
  HB_RETURN_IF_ERROR(file.Write(bytes));
  HB_RETURN_IF_ERROR(file.Write(Checksum(bytes, salt)));
  return file.Commit(name);
}

absl::StatusOr<std::string> StateDir::ReadRecord(const fs::path& name, uint64_t salt) const {
  HB_ASSIGN_OR_RETURN(std::string bytes, ReadFile(PathOf(name)));
  const size_t size = bytes.size() - std::min(bytes.size(), kChecksumDigits);
  if (bytes.substr(size) != Checksum(std::string_view(bytes).substr(0, size), salt)) {
    return absl::DataLossError(absl::StrCat(name.string(), " is damaged, or is another release's"));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace hornbeam
