#include "coordinator/shelf.h"

#include "absl/time/clock.h"
#include "core/table/value_format.h"
#include "core/util/status.h"
#include "rpc/event_log.h"

namespace hornbeam {

Shelf::Shelf(StateDir& state, const char* folder, const char* noun)
    : state_(state), folder_(folder), noun_(noun) {
  for (const std::string& id : state.List(folder)) entries_[id].last_use = absl::Now();
}

absl::Status Shelf::Put(const std::string& id, StateFile& file) {
  absl::MutexLock files_lock(files_mutex_);
  if (std::error_code ignored; std::filesystem::exists(state_.PathOf(folder_ / id), ignored)) {
    absl::MutexLock lock(mutex_);
    const auto found = entries_.find(id);
    if (found != entries_.end() && found->second.holders > 0) return absl::OkStatus();
  }
  HB_RETURN_IF_ERROR(file.Commit(folder_ / id));
  LogEvent(absl::StrCat(noun_, "_stored"), {{noun_, id}, {"bytes", file.size()}});
  absl::MutexLock lock(mutex_);
  entries_[id].last_use = absl::Now();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Shelf::Find(const std::string& id) { return Use(id, 0); }

absl::StatusOr<std::string> Shelf::Hold(const std::string& id) { return Use(id, 1); }

void Shelf::Claim(const std::string& id) {
  absl::MutexLock lock(mutex_);
  ++entries_[id].holders;
}

absl::StatusOr<std::string> Shelf::Use(const std::string& id, int holders) {
  absl::MutexLock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) {
    return absl::NotFoundError(absl::StrCat("there is no ", noun_, " ", Quoted(id), "; upload it"));
  }
  found->second.last_use = absl::Now();
  found->second.holders += holders;
  return state_.PathOf(folder_ / id).string();
}

void Shelf::Release(const std::string& id, bool remove_if_last) {
  absl::MutexLock files_lock(files_mutex_);
  {
    absl::MutexLock lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end() || --found->second.holders > 0 || !remove_if_last) return;
    entries_.erase(found);
  }
  RemoveFile(id);
}

std::vector<std::string> Shelf::Expire(absl::Duration lifetime) {
  absl::MutexLock files_lock(files_mutex_);
  std::vector<std::string> expired;
  {
    absl::MutexLock lock(mutex_);
    for (const auto& [id, entry] : entries_) {
      if (entry.holders <= 0 && absl::Now() - entry.last_use > lifetime) expired.push_back(id);
    }
    for (const std::string& id : expired) entries_.erase(id);
  }
  for (const std::string& id : expired) RemoveFile(id);
  return expired;
}

void Shelf::RemoveFile(const std::string& id) {
  const absl::Status removed = state_.Remove(folder_ / id);
  LogEvent(absl::StrCat(noun_, "_removed"), {{noun_, id}, {"error", removed.message()}});
}

}  // namespace hornbeam
