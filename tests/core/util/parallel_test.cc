#include "core/util/parallel.h"

#include <gtest/gtest.h>

#include "absl/synchronization/blocking_counter.h"
#include "absl/synchronization/notification.h"

namespace hornbeam {
namespace {

// The first turn of the loop ends only if another thread takes the second, and the pool's only
// other thread is waiting for the same function.
TEST(SharedOnce, CallersThatWaitHelpWithItsLoop) {
  SetThreadCount(2);
  SharedOnce once;
  absl::Notification both_here, second_turn;
  absl::BlockingCounter finished(2);
  bool helped = false;
  const auto loop = [&] {
    ParallelFor(2, [&](size_t turn) {
      if (turn == 1) return second_turn.Notify();
      helped = second_turn.WaitForNotificationWithTimeout(absl::Seconds(20));
    });
  };
  for (const bool first : {true, false}) {
    RunInPool([&, first] {
      first ? both_here.WaitForNotification() : both_here.Notify();
      once.Call(loop);
      finished.DecrementCount();
    });
  }
  finished.Wait();
  EXPECT_TRUE(helped);
}

}  // namespace
}  // namespace hornbeam
