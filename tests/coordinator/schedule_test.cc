// The schedule's rules, on a clock that the test moves.
#include "coordinator/schedule.h"

#include <gtest/gtest.h>

#include <deque>
#include <list>

#include "coordinator/metrics.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

constexpr uint64_t kRun = 1, kOtherRun = 2;

struct RecordingSink final : TaskSink {
  void Start(Attempt attempt) override { open.push_back(std::move(attempt)); }
  void Cancel(uint64_t attempt) override { cancelled.insert(attempt); }
  void EndRun(uint64_t) override {}
  void Dismiss() override { dismissed = true; }
  void Flush() override {}

  WorkerId id = 0;
  std::deque<Attempt> open;
  std::set<uint64_t> cancelled;
  bool dismissed = false;
};

class ScheduleTest : public testing::Test {
 protected:
  ScheduleTest() {
    for (const uint64_t run : {kRun, kOtherRun}) schedule_.AddRun(std::make_shared<RunData>(run));
  }

  RecordingSink& Join(WorkerInfo info = {}, uint64_t instance = 0) {
    const auto sink = sinks_.emplace_back(std::make_shared<RecordingSink>());
    sink->id = schedule_.AddWorker({info, instance != 0 ? instance : 1000 + sinks_.size()}, sink);
    schedule_.Dispatch();
    return *sink;
  }

  void Kill(const RecordingSink& worker) {
    schedule_.RemoveWorker(worker.id);
    schedule_.Dispatch();
  }

  void Submit(int tasks, const Placement& placement = {}, uint64_t run = kRun) {
    for (int i = 0; i < tasks; ++i) schedule_.Submit(run, {}, placement);
    schedule_.Dispatch();
  }

  void Pass(double seconds) {
    schedule_.set_time(now_ += seconds);
    schedule_.Dispatch();
  }

  // Ends the worker's oldest attempt.
  void Finish(RecordingSink& worker, double seconds = 1,
              absl::StatusOr<v1::TaskResult> result = v1::TaskResult()) {
    const uint64_t attempt = worker.open.front().id;
    worker.open.pop_front();
    schedule_.set_time(now_ += seconds);
    schedule_.Finish(worker.id, {attempt, std::move(result), seconds});
    schedule_.Dispatch();
  }

  CoordinatorMetrics metrics_;
  TaskSchedule schedule_{metrics_};
  std::list<std::shared_ptr<RecordingSink>> sinks_;
  double now_ = 0;
};

TEST_F(ScheduleTest, AWorkerHasATaskForEachThreadAndOneAhead) {
  RecordingSink& worker = Join({.threads = 2});
  Submit(10);
  EXPECT_EQ(worker.open.size(), 3);
  Finish(worker);
  EXPECT_EQ(worker.open.size(), 3);
}

TEST_F(ScheduleTest, AnIdleWorkerTakesATaskThatWaitsElsewhereUnlessItWasPlacedThere) {
  RecordingSink& busy = Join();
  Submit(2);
  RecordingSink& idle = Join();
  EXPECT_EQ(idle.open.size(), 1);
  EXPECT_EQ(busy.cancelled, std::set{busy.open[1].id});
  Finish(idle, 0.001);
  Submit(3, {.worker = busy.id});
  EXPECT_TRUE(idle.open.empty());
}

TEST_F(ScheduleTest, AnOverdueTaskRunsTwiceAndCountsOnce) {
  RecordingSink& slow = Join();
  RecordingSink& fast = Join();
  Submit(2);
  Finish(fast);
  EXPECT_TRUE(fast.open.empty());
  Pass(2);
  ASSERT_EQ(fast.open.size(), 1);
  Finish(fast);
  EXPECT_EQ(slow.cancelled.size(), 1);
  Finish(slow);
  EXPECT_EQ(schedule_.finished(kRun).size(), 2);
}

TEST_F(ScheduleTest, ATaskThatKillsWorkersFailsItsOwnRunOnly) {
  Submit(1);
  Submit(1, {}, kOtherRun);
  while (schedule_.failure(kRun).ok()) {
    ASSERT_LT(sinks_.size(), kMaxWorkersLostToTask);
    RecordingSink& worker = Join({.threads = 2});
    if (worker.open.front().run->run == kOtherRun && worker.open.front().whole_worker)
      Finish(worker);
    Kill(worker);
  }
  EXPECT_TRUE(schedule_.failure(kOtherRun).ok());
}

TEST_F(ScheduleTest, AWorkerThatComesBackWasNotKilledByItsTask) {
  Submit(1);
  for (int cut = 0; cut < 10; ++cut) Kill(Join({}, /*instance=*/7));
  EXPECT_TRUE(schedule_.failure(kRun).ok());
}

TEST_F(ScheduleTest, OnlyAFailureToReachInputsIsRetriedAndNotForEver) {
  RecordingSink& worker = Join();
  Submit(1);
  Finish(worker, 1, absl::InvalidArgumentError("bad"));
  EXPECT_EQ(schedule_.failure(kRun), absl::InvalidArgumentError("bad"));

  Submit(1, {}, kOtherRun);
  int attempts = 0;
  for (; !worker.open.empty() && attempts < 100; ++attempts)
    Finish(worker, 1, absl::UnavailableError(""));
  EXPECT_EQ(attempts, 21);
  EXPECT_TRUE(absl::IsAborted(schedule_.failure(kOtherRun)));
}

TEST_F(ScheduleTest, ATaskWaitsForAWorkerThatSuitsItAndSaysSo) {
  Submit(1, {.arithmetic = 5, .memory_bytes = 100 << 20});
  EXPECT_EQ(schedule_.StatusOf(kRun).waiting_reason, kNoWorkers);
  Join({.memory_bytes = 200 << 20, .arithmetic = 6});
  EXPECT_NE(schedule_.StatusOf(kRun).waiting_reason.find("same bits"), std::string::npos);
  Join({.memory_bytes = 50 << 20, .arithmetic = 5});
  EXPECT_NE(schedule_.StatusOf(kRun).waiting_reason.find("MiB"), std::string::npos);
  EXPECT_EQ(Join({.memory_bytes = 100 << 20, .arithmetic = 5}).open.size(), 1);
  EXPECT_EQ(schedule_.StatusOf(kRun).waiting_reason, "");
}

TEST_F(ScheduleTest, RunsShareAWorkerOnlyIfTheyFitTogether) {
  RecordingSink& worker = Join({.threads = 4, .memory_bytes = 100});
  Submit(1, {.memory_bytes = 60});
  Submit(1, {.memory_bytes = 60}, kOtherRun);
  EXPECT_EQ(worker.open.size(), 1);
  Finish(worker);
  EXPECT_EQ(worker.open.size(), 1);
}

TEST_F(ScheduleTest, RunsGetEqualTimeWhateverTheLengthOfTheirTasks) {
  RecordingSink& worker = Join();
  Submit(1000);
  Submit(10'000, {}, kOtherRun);
  while (now_ < 200) Finish(worker, worker.open.front().run->run == kRun ? 1 : 0.05);
  EXPECT_NEAR(schedule_.StatusOf(kRun).task_seconds, 100, 3);
}

TEST_F(ScheduleTest, ARunOfRoundTripsIsNotStarvedByLongTasks) {
  RecordingSink& worker = Join();
  Submit(1000);
  Submit(1, {.worker = worker.id}, kOtherRun);
  while (now_ < 200) {
    const bool round_trip = worker.open.front().run->run == kOtherRun;
    Finish(worker, round_trip ? 0.01 : 1);
    if (round_trip) Submit(1, {.worker = worker.id}, kOtherRun);
  }
  EXPECT_NEAR(schedule_.StatusOf(kOtherRun).task_seconds, 100, 35);
}

TEST_F(ScheduleTest, EachTaskFinishesOnceThroughRandomEvents) {
  Random random(3);
  std::vector<RecordingSink*> live;
  int submitted = 0;
  for (int event = 0; event < 20'000; ++event) {
    if (live.size() < 4) {
      // Few instances, so that each comes back before it can count against a task for long.
      uint64_t instance = 1;
      while (std::ranges::count(schedule_.Workers(), instance,
                                [](const WorkerStatus& w) { return w.profile.instance; }) > 0) {
        ++instance;
      }
      live.push_back(&Join({.threads = 1 + static_cast<int>(random.Below(3))}, instance));
    }
    RecordingSink& worker = *live[random.Below(live.size())];
    const uint64_t roll = random.Below(100);
    if (roll < 25) {
      Submit(1, {.worker = roll % 2 == 0 ? std::optional(worker.id) : std::nullopt,
                 .whole_worker = roll % 5 == 0});
      ++submitted;
    } else if (roll < 27) {
      schedule_.DrainWorker(worker.id);
    } else if (roll < 30 || worker.dismissed) {
      Kill(worker);
      std::erase(live, &worker);
    } else if (!worker.open.empty()) {
      Finish(worker, random.Uniform());
    }
  }
  for (const RecordingSink* worker : live) Kill(*worker);
  for (RecordingSink& last = Join(); !last.open.empty();) Finish(last);

  ASSERT_EQ(schedule_.failure(kRun), absl::OkStatus());
  std::set<TaskId> distinct;
  for (const FinishedTask& task : schedule_.finished(kRun)) distinct.insert(task.id);
  EXPECT_EQ(distinct.size(), submitted);
  EXPECT_EQ(schedule_.finished(kRun).size(), submitted);
}

TEST_F(ScheduleTest, ATaskRestsRatherThanFollowWorkersThatDieTogether) {
  for (int i = 0; i < 8; ++i) Join();
  Submit(1);
  for (const auto& worker : sinks_) {
    Kill(*worker);
    Pass(0.3);
  }
  EXPECT_TRUE(schedule_.failure(kRun).ok());
  EXPECT_EQ(Join().open.size(), 1);
}

TEST_F(ScheduleTest, ATaskThatHasRestedGoesToAWorkerThatLived) {
  RecordingSink &first = Join(), &second = Join(), &third = Join();
  Submit(1);
  Kill(first);
  Kill(second);
  EXPECT_TRUE(third.open.empty());
  Pass(1);
  EXPECT_EQ(third.open.size(), 1);
}

}  // namespace
}  // namespace hornbeam
