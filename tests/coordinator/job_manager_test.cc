// Cancelling a job whose driver or disk is busy.
#include "coordinator/job_manager.h"

#include <gtest/gtest.h>

#include "absl/synchronization/notification.h"
#include "coordinator/metrics.h"
#include "rpc/job_state.h"
#include "tests/coordinator/test_tables.h"

namespace hornbeam {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(30);

// Does not finish saving a job's end until its driver has stopped.
struct SlowStore final : JobStore {
  absl::Status SaveJob(const v1::Job& job) override {
    EXPECT_TRUE(!IsFinished(job) || driver_stopped.WaitForNotificationWithTimeout(kPatience));
    return absl::OkStatus();
  }
  absl::StatusOr<int64_t> SaveModel(const std::string&, v1::Model) override { return 0; }
  absl::Status DeleteJob(const std::string&) override { return absl::OkStatus(); }
  absl::Status SaveCheckpoint(const std::string&, std::string_view, std::string_view) override {
    return absl::OkStatus();
  }
  absl::StatusOr<std::optional<std::string>> LoadCheckpoint(const std::string&,
                                                            std::string_view) override {
    return std::nullopt;
  }
  void DeleteCheckpoints(const std::string&) override {}

  absl::Notification driver_stopped;
};

TEST(JobManager, CancelEndsAPassOverTheTableWithoutWaitingForTheDisk) {
  CoordinatorMetrics metrics;
  Scheduler scheduler(metrics);
  SlowStore store;
  absl::Notification reading;
  const auto read_on = [&](JobContext& job, const v1::TrainOptions&) {
    reading.Notify();
    absl::Status read;
    for (const absl::Time end = absl::Now() + 2 * kPatience; read.ok() && absl::Now() < end;) {
      read = job.table().ReadAll(0).status();
    }
    store.driver_stopped.Notify();
    return absl::AbortedError("the driver has stopped");
  };
  JobManager jobs(scheduler, store, metrics, {.train = read_on});
  const std::string id = jobs.Create({}, NoisyTable(10))->job.id();
  reading.WaitForNotification();
  const v1::Job job = jobs.Cancel(id).value();
  EXPECT_EQ(job.state(), v1::JOB_STATE_CANCELLED);
  EXPECT_FALSE(job.has_error());
}

}  // namespace
}  // namespace hornbeam
