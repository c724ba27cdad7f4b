// Files that are named by their content and expire when unused: tables, or uploaded models.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "coordinator/state_dir.h"

namespace hornbeam {

// Thread-safe. An id from a request is only ever looked up, so it cannot name another file.
class Shelf {
 public:
  // `noun` is what messages call a file. What is in `folder` counts as used just now.
  Shelf(StateDir& state, const char* folder, const char* noun);

  // A file that has this id already stays if it is held, as it may be open. Otherwise it is
  // replaced, which mends it.
  absl::Status Put(const std::string& id, StateFile& file);
  // The file's path, or NotFound. Puts off its expiry.
  absl::StatusOr<std::string> Find(const std::string& id);

  // The same, and the file stays until it is released as often.
  absl::StatusOr<std::string> Hold(const std::string& id);
  // Holds a file even if it has gone, so that it is held when it is put back.
  void Claim(const std::string& id);
  void Release(const std::string& id, bool remove_if_last);

  // Removes the files that nobody has held or asked for in `lifetime`, and returns their ids.
  std::vector<std::string> Expire(absl::Duration lifetime);

 private:
  struct Entry {
    absl::Time last_use;
    int holders = 0;
  };

  absl::StatusOr<std::string> Use(const std::string& id, int holders);
  void RemoveFile(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(files_mutex_);

  StateDir& state_;
  const std::filesystem::path folder_;
  const char* const noun_;
  // Orders the changes to files, so that a lookup never waits for a disk.
  absl::Mutex files_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
