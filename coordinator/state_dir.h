// The coordinator's state folder: its lock, its format version, its quota and its atomic writes.
// docs/failures.md lists what it holds.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hornbeam {

inline constexpr char kJobsFolder[] = "jobs";
inline constexpr char kModelsFolder[] = "models";
inline constexpr char kCheckpointsFolder[] = "checkpoints";
inline constexpr char kTablesFolder[] = "tables";
inline constexpr char kUploadedModelsFolder[] = "uploaded-models";

// Whether the coordinator could have given this name to a job, a table or a model.
bool IsStateId(std::string_view id);

struct StateOptions {
  std::string path;
  // 0 for none.
  int64_t quota_bytes = 0;
  // Whether a finished write survives a power cut. It survives the process's death either way.
  bool sync = true;
};

class StateDir;

// A file whose name is given last. Destroyed before Commit, it leaves no trace.
class StateFile {
 public:
  explicit StateFile(StateDir& state, bool within_quota = true);
  StateFile(const StateFile&) = delete;
  StateFile& operator=(const StateFile&) = delete;
  ~StateFile();

  // A full disk or quota gives ResourceExhausted.
  absl::Status Write(std::string_view bytes);
  // Replaces whatever has that name, making its folder if need be.
  absl::Status Commit(const std::filesystem::path& name);
  // What has been written, for as long as this lives. Write no more afterwards.
  absl::StatusOr<std::string_view> Map();

  int64_t size() const { return size_; }

 private:
  absl::Status Open();

  StateDir& state_;
  const bool within_quota_;
  // Empty before the first write and after Commit.
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  int64_t size_ = 0;
  void* mapping_ = nullptr;
};

// Thread-safe, as long as no two threads change one name at once. Names are relative to the folder
// and never come from a request unchecked.
class StateDir {
 public:
  // Creates the folder if need be. Fails if another coordinator has it, or a later release wrote
  // it.
  static absl::StatusOr<std::unique_ptr<StateDir>> Open(const StateOptions& options);
  ~StateDir();

  std::filesystem::path PathOf(const std::filesystem::path& name) const { return root_ / name; }
  std::vector<std::string> List(const std::filesystem::path& folder) const;
  // Removes a file, or a folder with its files. What is not there is no error.
  absl::Status Remove(const std::filesystem::path& name);

  // A record is a small file that ends in a checksum. Reading gives NotFound if it is not there,
  // and DataLoss if it is damaged or was written with another `salt`.
  absl::Status WriteRecord(const std::filesystem::path& name, std::string_view bytes, uint64_t salt,
                           bool within_quota);
  absl::StatusOr<std::string> ReadRecord(const std::filesystem::path& name, uint64_t salt) const;

  int64_t used_bytes() const { return used_bytes_; }
  int64_t quota_bytes() const { return options_.quota_bytes; }

 private:
  friend class StateFile;

  absl::Status Lock();
  absl::Status CheckFormat();
  absl::Status SyncFolder(const std::filesystem::path& folder) const;

  StateOptions options_;
  std::filesystem::path root_;
  int lock_ = -1;
  std::atomic<int64_t> used_bytes_ = 0;
};

}  // namespace hornbeam
