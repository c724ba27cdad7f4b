#include "worker/cache.h"

#include <optional>
#include <utility>

#include "core/util/parallel.h"

namespace hornbeam {

struct Cache::Slot {
  SharedOnce once;
  // Written inside `once`, and constant afterwards.
  absl::StatusOr<TaskContext::Entry> made;

  // The rest is guarded by the cache's mutex. `scope` is null once the slot has been removed.
  Scope* scope = nullptr;
  std::string key;
  User user = 0;
  int64_t bytes = 0;
  std::optional<std::list<Slot*>::iterator> use;
};

Cache::Scope::~Scope() {
  Dropped dropped;
  absl::MutexLock lock(cache_.mutex_);
  for (auto next = slots_.begin(); next != slots_.end();) cache_.Remove(*(next++)->second, dropped);
}

std::shared_ptr<Cache::Slot> Cache::Scope::FindOrAdd(std::string_view key, User user) {
  absl::MutexLock lock(cache_.mutex_);
  std::shared_ptr<Slot>& slot = slots_[key];
  if (slot == nullptr) {
    slot = std::make_shared<Slot>();
    slot->scope = this;
    slot->key = key;
  } else if (slot->use) {
    cache_.by_use_.splice(cache_.by_use_.end(), cache_.by_use_, *slot->use);
  }
  slot->user = user;
  return slot;
}

absl::StatusOr<std::shared_ptr<void>> Cache::Scope::Lookup(std::string_view key, User user,
                                                           Maker make) {
  while (true) {
    const std::shared_ptr<Slot> slot = FindOrAdd(key, user);
    std::shared_ptr<void> held;
    bool made_here = false;
    slot->once.Call([&] {
      slot->made = make();
      made_here = true;
      if (slot->made.ok()) held = slot->made->value;
      cache_.Settle(slot);
    });
    if (slot->made.ok()) return slot->made->value;
    // Another task's failure may be its own, as when it was cancelled.
    if (made_here) return slot->made.status();
  }
}

void Cache::Scope::Forget(std::string_view key) {
  Dropped dropped;
  absl::MutexLock lock(cache_.mutex_);
  if (const auto found = slots_.find(key); found != slots_.end()) {
    cache_.Remove(*found->second, dropped);
  }
}

bool Cache::Scope::Has(std::string_view key) const {
  absl::MutexLock lock(cache_.mutex_);
  return slots_.contains(key);
}

void Cache::Scope::Reweigh(std::string_view key, int64_t bytes) {
  {
    absl::MutexLock lock(cache_.mutex_);
    const auto found = slots_.find(key);
    if (found == slots_.end() || !found->second->use) return;
    cache_.bytes_ += bytes - std::exchange(found->second->bytes, bytes);
  }
  cache_.Trim();
}

int64_t Cache::bytes() const {
  absl::MutexLock lock(mutex_);
  return bytes_;
}

void Cache::Settle(const std::shared_ptr<Slot>& slot) {
  {
    Dropped dropped;
    absl::MutexLock lock(mutex_);
    if (slot->scope == nullptr) return;
    if (!slot->made.ok()) return Remove(*slot, dropped);
    slot->use = by_use_.insert(by_use_.end(), slot.get());
    slot->bytes = slot->made->bytes;
    bytes_ += slot->bytes;
  }
  Trim();
}

void Cache::Trim() {
  Dropped dropped;
  absl::MutexLock lock(mutex_);
  for (auto next = by_use_.begin(); bytes_ > limit_bytes_ && next != by_use_.end();) {
    Slot& slot = **next++;
    if (slot.made->value.use_count() == 1) Remove(slot, dropped);
  }
}

bool Cache::LimitOthers(User user, int64_t allowed_bytes) {
  Dropped dropped;
  absl::MutexLock lock(mutex_);
  if (bytes_ <= allowed_bytes) return false;
  int64_t others = 0;
  for (const Slot* slot : by_use_) others += slot->user == user ? 0 : slot->bytes;
  for (auto next = by_use_.begin(); others > allowed_bytes && next != by_use_.end();) {
    Slot& slot = **next++;
    if (slot.user == user || slot.made->value.use_count() > 1) continue;
    others -= slot.bytes;
    Remove(slot, dropped);
  }
  return !dropped.empty();
}

void Cache::Remove(Slot& slot, Dropped& dropped) {
  if (slot.use) {
    bytes_ -= slot.bytes;
    by_use_.erase(*slot.use);
    slot.use.reset();
  }
  dropped.push_back(
      std::move(std::exchange(slot.scope, nullptr)->slots_.extract(slot.key).mapped()));
}

}  // namespace hornbeam
