#include "core/net/rounds.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "core/util/parallel.h"
#include "hwy/cache_control.h"

namespace hornbeam {
namespace {

// A counter on a cache line of its own.
struct alignas(64) Counter {
  std::atomic<uint64_t> value = 0;
};

constexpr uint64_t kEnded = UINT64_MAX;

// The others are usually microseconds behind, less than a sleep costs. If they are not, they may be
// waiting for this very core.
void WaitForChange(const std::atomic<uint64_t>& round, uint64_t old) {
  constexpr int kSpins = 1000, kYields = 500;
  for (int i = 0; i < kSpins + kYields; ++i) {
    if (round.load(std::memory_order_relaxed) != old) return;
    i < kSpins ? hwy::Pause() : std::this_thread::yield();
  }
  round.wait(old);
}

}  // namespace

void RunRounds(size_t items, absl::FunctionRef<void(size_t)> work,
               absl::FunctionRef<bool()> again) {
  const size_t threads = std::min<size_t>(ThreadCount(), items);
  // An item is taken in round r by raising its count of turns from r to r + 1.
  std::vector<Counter> turns(items);
  Counter finished, round;
  ParallelFor(threads, [&](size_t thread) {
    const size_t first = thread * items / threads;
    for (uint64_t now = 0; (now = round.value.load()) != kEnded; WaitForChange(round.value, now)) {
      for (size_t i = 0; i < items; ++i) {
        const size_t item = (first + i) % items;
        std::atomic<uint64_t>& turn = turns[item].value;
        uint64_t expected = now;
        if (turn.load() != now || !turn.compare_exchange_strong(expected, now + 1)) continue;
        work(item);
        if (++finished.value < (now + 1) * items) continue;
        round.value = again() ? now + 1 : kEnded;
        round.value.notify_all();
        break;
      }
    }
  });
}

}  // namespace hornbeam
