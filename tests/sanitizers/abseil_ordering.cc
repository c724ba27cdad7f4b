// Tells the thread sanitizer how the prebuilt Abseil's locks order memory, which it cannot see.
// The linker sends our calls here with --wrap; CMakeLists.txt reads the names from this file.
#include "absl/synchronization/mutex.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
extern "C" {
void __tsan_acquire(void* address);
void __tsan_release(void* address);
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);

// Gives gRPC, Arrow and the other prebuilt libraries the benefit of the doubt.
const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }
}

namespace {

using Timeout = absl::synchronization_internal::KernelTimeout;

// Spans a call that may give up a lock, take it, or both. Meanwhile Abseil may test the conditions
// of other threads, holding the lock at moments that cannot be marked from here.
class Handover {
 public:
  Handover(void* lock, bool gives, bool takes) : lock_(lock), takes_(takes) {
    if (gives) __tsan_release(lock);
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  ~Handover() {
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    if (takes_) __tsan_acquire(lock_);
  }

 private:
  void* lock_;
  bool takes_;
};

}  // namespace

#define WRAP(symbol, gives, takes, Result, parameters, arguments) \
  extern "C" Result __real_##symbol parameters;                   \
  extern "C" Result __wrap_##symbol parameters {                  \
    const Handover handover(lock, gives, takes);                  \
    return __real_##symbol arguments;                             \
  }

// clang-format off
WRAP(_ZN4absl12lts_202605265Mutex4lockEv, false, true, void, (void* lock), (lock))
WRAP(_ZN4absl12lts_202605265Mutex6unlockEv, true, false, void, (void* lock), (lock))
WRAP(_ZN4absl12lts_202605265Mutex11AwaitCommonERKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutE,
     true, true, bool, (void* lock, const void* condition, Timeout timeout), (lock, condition, timeout))
WRAP(_ZN4absl12lts_202605265Mutex14LockWhenCommonERKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutEb,
     false, true, bool, (void* lock, const void* condition, Timeout timeout, bool write), (lock, condition, timeout, write))
WRAP(_ZN4absl12lts_2026052612Notification6NotifyEv, true, false, void, (void* lock), (lock))
WRAP(_ZNK4absl12lts_2026052612Notification30WaitForNotificationWithTimeoutENS0_8DurationE,
     false, true, bool, (void* lock, absl::Duration timeout), (lock, timeout))
// clang-format on
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
