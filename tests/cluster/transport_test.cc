// A coordinator, a worker and a client over real sockets, for what the command line cannot ask for.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "client/client.h"
#include "coordinator/coordinator.h"
#include "rpc/job_state.h"
#include "rpc/random_id.h"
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

}  // namespace
}  // namespace hornbeam
