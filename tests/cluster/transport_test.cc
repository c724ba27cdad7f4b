// A coordinator, a worker and a client over real sockets, for what the command line cannot ask for.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "absl/synchronization/notification.h"
#include "client/client.h"
#include "coordinator/coordinator.h"
#include "coordinator/job_run.h"
#include "core/table/column_block.h"
#include "hornbeam/v1/trainer.grpc.pb.h"
#include "rpc/channel.h"
#include "rpc/job_state.h"
#include "rpc/random_id.h"
#include "rpc/wire.h"
#include "tests/coordinator/test_tables.h"
#include "worker/worker.h"

namespace hornbeam {
namespace {

using testing::HasSubstr;

class TransportTest : public testing::Test {
 protected:
  TransportTest() {
    coordinator_options_ = {.listen = {.host = "127.0.0.1"},
                            .credentials = {.token_file = folder_ / "token"},
                            .state = {.path = folder_ / "state", .sync = false}};
    worker_options_ = {.credentials = coordinator_options_.credentials,
                       .memory_bytes = int64_t{8} << 30};
  }

  ~TransportTest() override {
    if (thread_.joinable()) {
      worker_->Drain();
      thread_.join();
    }
    coordinator_.reset();
    std::filesystem::remove_all(folder_);
  }

  void StartCoordinator() {
    ASSERT_EQ(EnsureTokenFile(folder_ / "token"), absl::OkStatus());
    coordinator_ = Coordinator::Start(coordinator_options_).value();
    worker_options_.coordinator = coordinator_->address().ToString();
    client_ = Client::Connect({worker_options_.coordinator, worker_options_.credentials}).value();
    worker_ = Worker::Create(worker_options_).value();
  }

  void StartCluster() {
    StartCoordinator();
    thread_ = std::thread([this] { EXPECT_EQ(worker_->Run(), absl::OkStatus()); });
  }

  v1::Job RunJob(const Table& table) {
    JobRequest request;
    request.options.mutable_forest()->set_trees(1);
    const v1::Job job = client_->CreateJob(client_->UploadTable(table).value(), request).value();
    return client_->WatchJob(job.id(), [](const v1::Job&) {}).value();
  }

  const std::filesystem::path folder_ = testing::TempDir() + "hornbeam-test-" + RandomHex(8);
  CoordinatorOptions coordinator_options_;
  WorkerOptions worker_options_;
  std::unique_ptr<Coordinator> coordinator_;
  std::optional<Client> client_;
  std::unique_ptr<Worker> worker_;
  std::thread thread_;
};

TEST_F(TransportTest, AWorkerOfAnotherProtocolVersionIsRefusedWithBothNamed) {
  worker_options_.protocol_version = 99;
  StartCoordinator();
  const absl::Status refusal = worker_->Run();
  EXPECT_THAT(refusal.message(), HasSubstr("worker speaks protocol version 99"));
  EXPECT_THAT(refusal.message(), HasSubstr(absl::StrCat("coordinator version ", kProtocolVersion)));
}

TEST_F(TransportTest, ATaskThatIsSilentForAMinuteCompletes) {
  std::atomic<int> attempts = 0;
  worker_options_.run = [&](const v1::Task& task, TaskContext& context) {
    if (++attempts == 1) absl::SleepFor(absl::Minutes(1));
    return RunTask(task, context);
  };
  StartCluster();
  EXPECT_EQ(JobOutcome(RunJob(*NoisyTable(100))), absl::OkStatus());
  EXPECT_EQ(attempts, 1);
}

TEST_F(TransportTest, TasksValuesAndResultsOverTheMessageLimitArriveWhole) {
  std::string large(70 << 20, '\0');
  for (size_t i = 0; i < large.size(); ++i) large[i] = static_cast<char>('a' + i % 23);
  worker_options_.run = [&](const v1::Task& task, TaskContext& context) {
    EXPECT_TRUE(task.network().recipe() == large);
    EXPECT_TRUE(*context.Fetch("large").value() == large);
    EXPECT_EQ(*context.Fetch("empty").value(), "");
    EXPECT_FALSE(context.Fetch("absent").ok());
    v1::TaskResult result;
    result.GetReflection()->MutableUnknownFields(&result)->AddLengthDelimited(1000, large);
    return result;
  };
  coordinator_options_.jobs.train = [&](JobContext& job, const v1::TrainOptions&) {
    job.Publish("large", large);
    job.Publish("empty", "");
    v1::Task task;
    task.mutable_network()->set_recipe(large);
    job.Submit(std::move(task), {});
    EXPECT_TRUE(job.Next().value().result.unknown_fields().field(0).length_delimited() == large);
    return absl::AbortedError("all checked");
  };
  StartCluster();
  EXPECT_EQ(JobOutcome(RunJob(*NoisyTable(100))), absl::AbortedError("all checked"));
}

TEST_F(TransportTest, ATaskThatThrowsFailsItsJobAndNotItsWorker) {
  std::atomic<bool> first = true;
  worker_options_.run = [&](const v1::Task& task, TaskContext& context) {
    if (first.exchange(false)) throw std::bad_alloc();
    return RunTask(task, context);
  };
  StartCluster();
  EXPECT_THAT(JobOutcome(RunJob(*NoisyTable(100))).message(), HasSubstr("out of memory"));
  EXPECT_EQ(JobOutcome(RunJob(*NoisyTable(100))), absl::OkStatus());
}

TEST_F(TransportTest, AModelThatIsDownloadedAndUploadedPredictsTheSame) {
  StartCluster();
  const v1::Job job = RunJob(*NoisyTable(100));
  v1::PredictRequest request;
  request.set_job_id(job.id());
  request.set_data("x0,x1,x2,x3\n0.1,0.1,0.5,0.5\n0.9,0.9,0.5,0.5\n");
  request.set_probabilities(true);
  const v1::PredictResponse by_job = client_->Predict(request).value();
  EXPECT_EQ(by_job.labels_size(), 2);
  request.set_model_id(client_->UploadModel(client_->DownloadModel(job.id()).value()).value());
  EXPECT_EQ(client_->Predict(request).value().SerializeAsString(), by_job.SerializeAsString());
}

TEST_F(TransportTest, AFullQueueRefusesNewJobsUntilOneLeaves) {
  coordinator_options_.jobs.max_running_jobs = 1;
  StartCoordinator();
  const std::string table = client_->UploadTable(*NoisyTable(10)).value();
  ASSERT_EQ(client_->CreateJob(table, {}).status(), absl::OkStatus());
  while (client_->GetStatus()->running_jobs() == 0) std::this_thread::yield();
  std::string last;
  for (size_t i = 0; i < kMaxQueuedJobs; ++i) {
    last = client_->CreateJob(table, {}, absl::StrCat(i)).value().id();
  }

  EXPECT_EQ(client_->CreateJob(table, {}).status(),
            absl::ResourceExhaustedError("10000 jobs are queued already, which is the limit"));
  EXPECT_EQ(client_->CreateJob(table, {}, absl::StrCat(kMaxQueuedJobs - 1)).value().id(), last);
  EXPECT_EQ(client_->ListJobs()->size(), kMaxQueuedJobs + 1);
  ASSERT_EQ(client_->CancelJob(last).status(), absl::OkStatus());
  EXPECT_EQ(client_->CreateJob(table, {}).status(), absl::OkStatus());
}

TEST_F(TransportTest, AModelOverTheMessageLimitTravelsBothWays) {
  v1::Model large;
  coordinator_options_.jobs.train = [&](JobContext& job, const v1::TrainOptions& options) {
    large = Train(job, options).value();
    const v1::Tree tree = large.trees(0);
    for (size_t i = kMaxMessageBytes / tree.ByteSizeLong(); i > 0; --i) *large.add_trees() = tree;
    return large;
  };
  StartCluster();
  const v1::Job job = RunJob(*NoisyTable(5000));
  EXPECT_GT(job.model_bytes(), kMaxMessageBytes);
  const std::string bytes = FileBytes(large);
  EXPECT_TRUE(FileBytes(client_->DownloadModel(job.id()).value()) == bytes);
  const std::string id = client_->UploadModel(large).value();
  EXPECT_TRUE(ReadFile(folder_ / "state" / kUploadedModelsFolder / id).value() == bytes);
}

// As a tree of many records and a file of many messages would be, at a size that a test can afford.
TEST_F(TransportTest, AModelInTinyRecordsAndChunksArrivesWhole) {
  StartCluster();
  const v1::Model model = client_->DownloadModel(RunJob(*NoisyTable(100)).id()).value();
  std::string bytes;
  const auto append = [&](std::string_view more) {
    bytes.append(more);
    return absl::OkStatus();
  };
  ASSERT_EQ(WriteModel(model, append, /*record_bytes=*/64), absl::OkStatus());

  const auto channel =
      Channel::Open(worker_options_.coordinator, worker_options_.credentials).value();
  const auto stub = v1::TrainerService::NewStub(channel->grpc());
  const auto context = channel->NewContext();
  v1::UploadModelResponse response;
  const auto writer = stub->UploadModel(context.get(), &response);
  v1::UploadModelRequest request;
  for (size_t offset = 0; offset < bytes.size(); offset += 7) {
    request.set_data(bytes.substr(offset, 7));
    ASSERT_TRUE(writer->Write(request));
  }
  writer->WritesDone();
  ASSERT_EQ(FromGrpc(writer->Finish()), absl::OkStatus());
  const std::string stored = folder_ / "state" / kUploadedModelsFolder / response.model_id();
  EXPECT_EQ(FileBytes(LoadModel(stored).value()), FileBytes(model));
}

TEST_F(TransportTest, AWorkerPicksRowsAndIsRefusedThoseThatTheTableLacks) {
  const auto table = NoisyTable(kBlockRows + 10);
  worker_options_.run = [&](const v1::Task&, TaskContext& context) {
    const auto pick = [&](int begin, int end, const std::vector<uint32_t>& rows) {
      return context.picker()({begin, end, rows});
    };
    const std::vector<uint32_t> rows = {kBlockRows + 1, kBlockRows + 4, kBlockRows + 9};
    const std::vector<Column> picked = pick(2, 5, rows).value();
    for (int column = 2; column < 5; ++column) {
      EXPECT_EQ(ValueBytes(picked[column - 2]), ValueBytes(table->ReadAll(column)->Gather(rows)));
    }
    for (const auto& bad : {pick(-1, 1, {0}), pick(4, 6, {0}), pick(0, 1, {}), pick(0, 1, {5, 2}),
                            pick(0, 1, {0, kBlockRows}), pick(0, 1, {kBlockRows + 10})}) {
      EXPECT_EQ(bad.status().code(), absl::StatusCode::kOutOfRange);
    }
    return absl::AbortedError("all checked");
  };
  StartCluster();
  EXPECT_EQ(JobOutcome(RunJob(*table)), absl::AbortedError("all checked"));
}

TEST_F(TransportTest, ACancelledTaskCanReadNoMore) {
  absl::Notification started, checked;
  worker_options_.run = [&](const v1::Task&, TaskContext& context) {
    started.Notify();
    while (!context.cancelled()) std::this_thread::yield();
    const uint32_t rows[] = {0};
    EXPECT_TRUE(absl::IsCancelled(context.table().ReadAll(0).status()));
    EXPECT_TRUE(absl::IsCancelled(context.picker()({0, 1, rows}).status()));
    checked.Notify();
    return absl::CancelledError();
  };
  // The second job keeps the table on offer.
  coordinator_options_.jobs.train = [](JobContext& job, const v1::TrainOptions& options) {
    job.Submit({}, {.arithmetic = options.seed() == 0 ? std::nullopt : std::optional(0)});
    return job.Next().status();
  };
  StartCluster();
  const std::string table = client_->UploadTable(*NoisyTable(10)).value();
  JobRequest waiting;
  waiting.options.set_seed(1);
  ASSERT_EQ(client_->CreateJob(table, waiting).status(), absl::OkStatus());
  const std::string id = client_->CreateJob(table, {}).value().id();
  started.WaitForNotification();
  ASSERT_EQ(client_->CancelJob(id).status(), absl::OkStatus());
  checked.WaitForNotification();
}

TEST_F(TransportTest, AWorkerChecksTheTableThatItIsSent) {
  StartCluster();
  MemoryJobStore store;
  const auto outcome = [&](const v1::TableInfo& info, std::vector<Column> columns) {
    JobRun run(coordinator_->scheduler(), store,
               {.table_id = RandomHex(8),
                .table = std::make_shared<Table>(info, std::move(columns)),
                .update = [](auto) {}});
    v1::Task task;
    task.mutable_tree()->set_step(v1::TreeTask::STEP_GROW);
    run.Submit(std::move(task), {});
    return run.Next().status();
  };
  v1::TableInfo info = NoisyTable(2)->info();
  std::vector<Column> columns(5, Column::Of(std::vector<uint8_t>{0, 200}));
  EXPECT_THAT(outcome(info, columns).message(), HasSubstr("a code that is no level's"));
  info.set_rows(-1);
  EXPECT_THAT(outcome(info, columns).message(), HasSubstr("rows, not -1"));
  EXPECT_EQ(JobOutcome(RunJob(*NoisyTable(100))), absl::OkStatus());
}

}  // namespace
}  // namespace hornbeam
