// The network driver and its tasks on clusters of any make-up, run one task at a time.
#include "coordinator/network_driver.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "absl/log/check.h"
#include "core/net/network_options.h"
#include "google/protobuf/text_format.h"
#include "tests/core/net/random_table.h"
#include "worker/network_tasks.h"

namespace hornbeam {
namespace {

using ::testing::HasSubstr;

constexpr int64_t kAmple = int64_t{1} << 40;

class InlineWorker final : public TaskContext {
 public:
  InlineWorker(const Table& table, const std::map<std::string, std::string>& values)
      : table_(table), values_(values) {}

  const TableSource& table() const override { return table_; }
  absl::StatusOr<std::shared_ptr<const std::string>> Fetch(std::string_view name) override {
    return std::make_shared<const std::string>(values_.at(std::string(name)));
  }
  bool cancelled() const override { return false; }
  int64_t memory_bytes() const override { return kAmple; }
  void Forget(CacheScope, std::string_view key) override { cache_.erase(std::string(key)); }
  bool IsCached(CacheScope, std::string_view key) override {
    return cache_.contains(std::string(key));
  }
  void Reweigh(CacheScope, std::string_view key, int64_t bytes) override {
    cache_.at(std::string(key)).bytes = bytes;
  }

  int tasks = 0;
  int64_t peak_bytes = 0;

 private:
  absl::StatusOr<std::shared_ptr<void>> Lookup(
      CacheScope, std::string_view key, absl::FunctionRef<absl::StatusOr<Entry>()> make) override {
    Entry& entry = cache_[std::string(key)];
    if (!entry.value) entry = make().value();
    int64_t bytes = 0;
    for (const auto& [name, held] : cache_) bytes += held.bytes;
    peak_bytes = std::max(peak_bytes, bytes);
    return entry.value;
  }

  const Table& table_;
  const std::map<std::string, std::string>& values_;
  std::map<std::string, Entry> cache_;
};

// Runs the latest task first, and checkpoints after every round.
class InlineJob final : public JobContext {
 public:
  InlineJob(const Table& table, v1::Plan plan, size_t count, int64_t memory_bytes = kAmple)
      : table_(table), plan_(plan) {
    for (size_t i = 0; i < count; ++i) live.push_back({.id = i + 1, .memory_bytes = memory_bytes});
  }

  absl::StatusOr<v1::Network> Train(const std::string& text) {
    v1::TrainOptions options;
    CHECK(google::protobuf::TextFormat::ParseFromString(text, &options));
    CHECK_OK(ResolveNetworkOptions(table_.info(), options));
    v1::RowSelection rows;
    rows.set_validation_fraction(0.1);
    queue_.clear();
    return TrainNetwork(*this, options, rows);
  }
  std::string Bytes(const std::string& text) { return Train(text).value().SerializeAsString(); }

  const TableSource& table() const override { return table_; }
  v1::Plan plan() const override { return plan_; }
  absl::StatusOr<std::vector<WorkerInfo>> Workers() override { return live; }
  TaskId Submit(v1::Task task, const Placement& placement) override {
    queue_.emplace_back(++last_id_, std::move(task), placement);
    return last_id_;
  }
  absl::StatusOr<std::optional<FinishedTask>> Poll() override {
    HB_RETURN_IF_ERROR(before_task(tasks++));
    const auto [id, task, placement] = std::move(queue_.back());
    queue_.pop_back();
    auto info = std::ranges::find(live, placement.worker, &WorkerInfo::id);
    if (info == live.end()) {
      info = std::ranges::find(live, placement.arithmetic, &WorkerInfo::arithmetic);
    }
    if (info == live.end()) return absl::UnavailableError("no worker suits the task");
    EXPECT_LE(placement.memory_bytes, info->memory_bytes);
    InlineWorker& worker = workers.try_emplace(info->id, table_, values_).first->second;
    ++worker.tasks;
    FinishedTask finished{id};
    HB_ASSIGN_OR_RETURN(*finished.result.mutable_network(), RunNetworkTask(task.network(), worker));
    return finished;
  }
  void Publish(std::string_view name, std::string value) override {
    values_[std::string(name)] = std::move(value);
  }
  void Withdraw(std::string_view name) override { values_.erase(std::string(name)); }
  bool keeps_checkpoints() const override { return true; }
  bool CheckpointDue() override { return checkpoints; }
  absl::Status Save(std::string_view name, std::string_view bytes) override {
    saved_[std::string(name)] = bytes;
    return absl::OkStatus();
  }
  absl::StatusOr<std::optional<std::string>> Load(std::string_view name) override {
    return saved_[std::string(name)];
  }
  void Report(const Progress&) override {}
  void Notice(std::string_view text) override { absl::StrAppend(&notices, text, "\n"); }

  std::vector<WorkerInfo> live;
  std::map<WorkerId, InlineWorker> workers;
  std::function<absl::Status(int)> before_task = [](int) { return absl::OkStatus(); };
  bool checkpoints = false;
  int tasks = 0;
  std::string notices;

 private:
  const Table& table_;
  v1::Plan plan_;
  TaskId last_id_ = 0;
  std::vector<std::tuple<TaskId, v1::Task, Placement>> queue_;
  std::map<std::string, std::string> values_;
  std::map<std::string, std::optional<std::string>> saved_;
};

constexpr char kMlp[] = "network {hidden: [20, 9] batch_size: 600 epochs: 4 dropout: 0.1}";

TEST(NetworkDriver, GivesTheSameBytesOnAnyWorkersAndPlan) {
  for (const int classes : {0, 2, 5}) {
    const Table table = RandomTable({.rows = 3000, .classes = classes, .levels = {3, 300}});
    const std::string expected = InlineJob(table, v1::PLAN_WHOLE, 1).Bytes(kMlp);
    for (const size_t count : {1, 2, 3, 4, 7}) {
      InlineJob spread(table, v1::PLAN_SPREAD, count);
      EXPECT_TRUE(spread.Bytes(kMlp) == expected) << count;
      EXPECT_EQ(spread.workers.size(), count);
      InlineJob automatic(table, v1::PLAN_UNSPECIFIED, count);
      EXPECT_TRUE(automatic.Bytes(kMlp) == expected) << count;
      EXPECT_EQ(automatic.tasks, 1);
    }
  }
}

TEST(NetworkDriver, SpreadsStepsThatCostMoreThanARoundTrip) {
  const Table table = RandomTable({.rows = 4500});
  InlineJob job(table, v1::PLAN_UNSPECIFIED, 2);
  ASSERT_TRUE(job.Train("network {hidden: [512, 512] batch_size: 4096 epochs: 1}").ok());
  EXPECT_EQ(job.workers.size(), 2);
}

TEST(NetworkDriver, ResumesFromAnyCheckpointWithDropoutAndMomentum) {
  const Table table = RandomTable({.rows = 1000});
  for (const char* optimizer : {"ADAM", "SGD"}) {
    const std::string options =
        absl::StrCat("network {hidden: 9 batch_size: 300 epochs: 30 patience: 2 dropout: 0.3 ",
                     "learning_rate: 0.3 optimizer: OPTIMIZER_", optimizer, "}");
    InlineJob calm(table, v1::PLAN_SPREAD, 2), job(table, v1::PLAN_SPREAD, 2);
    const std::string expected = calm.Bytes(options);
    job.checkpoints = true;
    job.before_task = [](int task) {
      return task % 3 == 2 ? absl::AbortedError("restart") : absl::OkStatus();
    };
    absl::StatusOr<v1::Network> network = absl::AbortedError("not started");
    for (int starts = 0; absl::IsAborted(network.status()) && starts < calm.tasks; ++starts) {
      job.workers.clear();
      network = job.Train(options);
    }
    ASSERT_TRUE(network.ok()) << network.status();
    EXPECT_TRUE(network->SerializeAsString() == expected);
  }
}

TEST(NetworkDriver, FollowsWorkersAsTheyComeAndGo) {
  const Table table = RandomTable({.rows = 3000});
  InlineJob job(table, v1::PLAN_SPREAD, 4);
  job.before_task = [&](int task) {
    if (task % 5 == 4 && job.live.size() > 1) job.live.erase(job.live.begin());
    if (task % 7 == 6) job.live.push_back({.id = 100u + task, .memory_bytes = kAmple});
    return absl::OkStatus();
  };
  EXPECT_TRUE(job.Bytes(kMlp) == InlineJob(table, v1::PLAN_WHOLE, 1).Bytes(kMlp));
  EXPECT_GT(job.workers.size(), 6);
}

TEST(NetworkDriver, KeepsToOneArithmeticThroughARestart) {
  const Table table = RandomTable({.rows = 3000});
  InlineJob job(table, v1::PLAN_SPREAD, 3);
  job.live[0].arithmetic = 7;
  job.before_task = [](int task) { return task == 5 ? absl::AbortedError("") : absl::OkStatus(); };
  ASSERT_TRUE(absl::IsAborted(job.Train(kMlp).status()));
  EXPECT_THAT(job.notices, HasSubstr("left out"));
  job.live.resize(1);
  EXPECT_TRUE(absl::IsUnavailable(job.Train(kMlp).status()));
  EXPECT_FALSE(job.workers.contains(1));
}

TEST(NetworkDriver, SharesOutRowsThatNoWorkerCanHold) {
  // About 50 MB of encoded rows.
  const Table table = RandomTable({.rows = 100'000, .bytes = 448});
  constexpr int64_t kMemory = 24 << 20;
  for (const char* options :
       {"network {hidden: 4 epochs: 2}", "model: MODEL_KIND_PERCEPTRON network {epochs: 1}"}) {
    const std::string expected = InlineJob(table, v1::PLAN_WHOLE, 1).Bytes(options);
    const std::pair<v1::Plan, size_t> clusters[] = {
        {v1::PLAN_WHOLE, 4}, {v1::PLAN_SPREAD, 4}, {v1::PLAN_UNSPECIFIED, 1}};
    for (const auto& [plan, count] : clusters) {
      InlineJob job(table, plan, count, kMemory);
      EXPECT_TRUE(job.Bytes(options) == expected);
      EXPECT_EQ(job.workers.size(), count);
      EXPECT_EQ(job.notices.find("read again") != std::string::npos, count == 1);
      for (const auto& [id, worker] : job.workers) EXPECT_LE(worker.peak_bytes, kMemory / 4 * 3);
    }
  }
}

TEST(NetworkDriver, RefusesAtOnceWithTheMemoryThatWouldDo) {
  const Table table = RandomTable({.rows = 300});
  const std::string options = "network {hidden: [600, 600] epochs: 1}";
  InlineJob job(table, v1::PLAN_UNSPECIFIED, 2, 8 << 20);
  const absl::Status status = job.Train(options).status();
  EXPECT_EQ(job.tasks, 0);
  ASSERT_THAT(status.message(), HasSubstr("--memory"));
  const int64_t needed =
      std::stoll(std::string(status.message().substr(status.message().find("need ") + 5)));
  EXPECT_TRUE(InlineJob(table, v1::PLAN_UNSPECIFIED, 2, needed << 20).Train(options).ok());
  EXPECT_FALSE(InlineJob(table, v1::PLAN_UNSPECIFIED, 2, (needed - 1) << 20).Train(options).ok());
}

}  // namespace
}  // namespace hornbeam
