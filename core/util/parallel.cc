#include "core/util/parallel.h"

#include <tbb/collaborative_call_once.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"

#ifdef HORNBEAM_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace hornbeam {
namespace {

// The thread sanitizer cannot see how the prebuilt TBB orders memory. What a thread did before
// Release(token) comes before what any thread does after Acquire(token).
#ifdef HORNBEAM_THREAD_SANITIZER
void Release(void* token) { __tsan_release(token); }
void Acquire(void* token) { __tsan_acquire(token); }
#else
void Release(void*) {}
void Acquire(void*) {}
#endif

std::atomic<int> requested_threads = 0;

// What a thread is running. In `kOnceInPool`, work from RunInPool is inside SharedOnce::Call.
enum class Place { kOutside, kPool, kOnceInPool };
thread_local Place place = Place::kOutside;

void RunAt(Place here, absl::FunctionRef<void()> function) {
  const absl::Cleanup restore = [before = std::exchange(place, here)] { place = before; };
  function();
}

// No slot is reserved for outside threads, so queued work alone can fill the arena. TBB counts the
// main thread in its process-wide limit, hence one more there.
tbb::task_arena& Arena() {
  static auto* const arena = [] {
    [[maybe_unused]] static auto* const limit =
        new tbb::global_control(tbb::global_control::max_allowed_parallelism, ThreadCount() + 1);
    return new tbb::task_arena(ThreadCount(), 0);
  }();
  return *arena;
}

}  // namespace

void SetThreadCount(int threads) { requested_threads = threads; }

int ThreadCount() {
  static const int cores = tbb::info::default_concurrency();
  const int requested = requested_threads;
  return requested > 0 ? requested : cores;
}

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count <= 1 || ThreadCount() == 1) {
    for (size_t i = 0; i < count; ++i) body(i);
    return;
  }
  char start = 0, finish = 0;
  const auto ordered_body = [&](size_t i) {
    Acquire(&start);
    // A thread that helps another's SharedOnce may be inside one of its own.
    RunAt(std::min(place, Place::kPool), [&] { body(i); });
    Release(&finish);
  };
  Release(&start);
  const auto loop = [&] { tbb::parallel_for(size_t{0}, count, ordered_body); };
  if (place == Place::kOnceInPool) {
    // The threads that wait for it take only work that is isolated with it, as this already is.
    loop();
  } else {
    Arena().execute([&] { tbb::this_task_arena::isolate(loop); });
  }
  Acquire(&finish);
}

absl::Status ParallelForStatus(size_t count, absl::FunctionRef<absl::Status(size_t)> body) {
  std::vector<absl::Status> outcomes(count);
  ParallelFor(count, [&](size_t i) { outcomes[i] = body(i); });
  for (absl::Status& outcome : outcomes) {
    if (!outcome.ok()) return std::move(outcome);
  }
  return absl::OkStatus();
}

void RunInPool(std::function<void()> work) {
  auto owned = std::make_shared<std::function<void()>>(std::move(work));
  Release(owned.get());
  Arena().enqueue([owned = std::move(owned)] {
    Acquire(owned.get());
    RunAt(Place::kPool, *owned);
  });
}

struct SharedOnce::Flag {
  tbb::collaborative_once_flag once;
};

SharedOnce::SharedOnce() : flag_(std::make_unique<Flag>()) {}
SharedOnce::~SharedOnce() = default;

void SharedOnce::Call(absl::FunctionRef<void()> function) {
  tbb::collaborative_call_once(flag_->once, [&] {
    RunAt(place == Place::kOutside ? place : Place::kOnceInPool, function);
    Release(this);
  });
  Acquire(this);
}

}  // namespace hornbeam
