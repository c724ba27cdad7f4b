// Real learners on several workers in one process. With no gRPC in it, the thread sanitizer sees
// all.
#include <gtest/gtest.h>

#include <atomic>
#include <list>
#include <thread>

#include "coordinator/job_manager.h"
#include "rpc/job_state.h"
#include "rpc/random_id.h"
#include "tests/coordinator/test_tables.h"
#include "worker/task_runner.h"

namespace hornbeam {
namespace {

// Leaves without draining, as a killed worker does.
class MortalWorker {
 public:
  MortalWorker(Scheduler& scheduler, int threads, std::atomic<int>& reports)
      : scheduler_(scheduler) {
    constexpr int64_t kMemory = 1 << 30;
    const auto report = [this, &reports](const v1::Task&, Outcome outcome) {
      scheduler_.Apply([&](TaskSchedule& schedule) { schedule.Finish(id_, std::move(outcome)); });
      ++reports;
    };
    runner_ = std::make_shared<TaskRunner>(
        TaskRunnerOptions{.threads = threads, .memory_bytes = kMemory, .report = report});
    scheduler_.Apply([&](TaskSchedule& schedule) {
      id_ = schedule.AddWorker(
          {.info = {.threads = threads, .memory_bytes = kMemory}, .instance = RandomId()}, runner_);
    });
  }

  ~MortalWorker() {
    scheduler_.Apply([&](TaskSchedule& schedule) { schedule.RemoveWorker(id_); });
    runner_->Stop();
  }

 private:
  Scheduler& scheduler_;
  std::shared_ptr<TaskRunner> runner_;
  WorkerId id_ = 0;
};

class InProcessTest : public testing::Test {
 protected:
  void Hire(int threads) { workers_.emplace_back(scheduler_, threads, reports_); }

  std::string Submit(v1::ModelKind kind, v1::Plan plan, int trees = 6) {
    v1::Job job;
    job.set_table_id("table");
    job.set_plan(plan);
    v1::TrainOptions& options = *job.mutable_options();
    options.set_model(kind);
    if (kind == v1::MODEL_KIND_FOREST) options.mutable_forest()->set_trees(trees);
    if (kind == v1::MODEL_KIND_MLP) {
      options.mutable_network()->add_hidden(8);
      options.mutable_network()->set_epochs(3);
      options.mutable_network()->set_batch_size(512);
    }
    return jobs_.Create(job, table_)->job.id();
  }

  std::vector<std::string> SubmitEach(v1::Plan plan) {
    return {Submit(v1::MODEL_KIND_TREE, plan), Submit(v1::MODEL_KIND_FOREST, plan),
            Submit(v1::MODEL_KIND_MLP, plan)};
  }

  std::vector<std::string> Models(const std::vector<std::string>& ids) {
    std::vector<std::string> models;
    for (const std::string& id : ids) {
      v1::Job job;
      for (uint64_t version = 0; !IsFinished(job);) {
        job = *jobs_.Wait(id, version, absl::ZeroDuration(), absl::Seconds(1));
      }
      EXPECT_EQ(JobOutcome(job), absl::OkStatus());
      models.push_back(JobOutcome(job).ok() ? FileBytes(store_.TakeModel(id)) : id);
    }
    return models;
  }

  void AwaitReports(int more) {
    for (const int goal = reports_ + more; reports_ < goal;) std::this_thread::yield();
  }

  const std::shared_ptr<const Table> table_ = NoisyTable(2000);
  CoordinatorMetrics metrics_;
  Scheduler scheduler_{metrics_};
  std::atomic<int> reports_ = 0;
  std::list<MortalWorker> workers_;
  MemoryJobStore store_;
  JobManager jobs_{scheduler_, store_, metrics_, {}};
};

TEST_F(InProcessTest, ConcurrentJobsOnDyingWorkersGiveTheOneWorkerModels) {
  Hire(1);
  const std::vector<std::string> expected = Models(SubmitEach(v1::PLAN_WHOLE));
  Hire(2);
  Hire(1);
  const std::vector<std::string> spread = SubmitEach(v1::PLAN_SPREAD);
  const std::vector<std::string> whole = SubmitEach(v1::PLAN_WHOLE);
  for (int death = 0; death < 3; ++death) {
    AwaitReports(5);
    workers_.pop_front();
    Hire(2);
  }
  EXPECT_TRUE(Models(spread) == expected);
  EXPECT_TRUE(Models(whole) == expected);
}

TEST_F(InProcessTest, ACancelledJobLetsGoOfItsTable) {
  Hire(2);
  Hire(1);
  const std::string id = Submit(v1::MODEL_KIND_FOREST, v1::PLAN_WHOLE, 50'000);
  AwaitReports(3);
  EXPECT_EQ(jobs_.Cancel(id)->state(), v1::JOB_STATE_CANCELLED);
  EXPECT_EQ(jobs_.Delete(id).status(), absl::OkStatus());
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (table_.use_count() > 1 && absl::Now() < deadline) std::this_thread::yield();
  EXPECT_EQ(table_.use_count(), 1);
}

}  // namespace
}  // namespace hornbeam
