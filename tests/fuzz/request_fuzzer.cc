// Any conversation with the public API is either refused or served without a fault. What is
// accepted is really trained on, as the learners trust what the checks let through.
//
// An input is a CreateJob, a Predict, a ListJobs and four UploadTable requests, each after its
// length.
#include <filesystem>
#include <sstream>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "absl/strings/str_replace.h"
#include "coordinator/trainer_api.h"
#include "core/util/parallel.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/delimited_message_util.h"

#include "tests/fuzz/mutator.h"
#include "worker/task_runner.h"

namespace hornbeam {
namespace {

struct Conversation {
  std::vector<google::protobuf::Message*> Messages() {
    std::vector<google::protobuf::Message*> all = {&create, &predict, &list};
    for (v1::UploadTableRequest& upload : uploads) all.push_back(&upload);
    return all;
  }

  bool Parse(const uint8_t* data, size_t size) {
    google::protobuf::io::CodedInputStream input(data, static_cast<int>(size));
    return std::ranges::all_of(Messages(), [&](google::protobuf::Message* message) {
      return google::protobuf::util::ParseDelimitedFromCodedStream(message, &input, nullptr);
    });
  }

  std::string Serialize() {
    std::ostringstream bytes;
    for (const auto* message : Messages())
      google::protobuf::util::SerializeDelimitedToOstream(*message, &bytes);
    return bytes.str();
  }

  v1::UploadTableRequest uploads[4];
  v1::CreateJobRequest create;
  v1::PredictRequest predict;
  v1::ListJobsRequest list;
};

// A conversation that works, with a table in one of the three forms.
Conversation Example(Random& random) {
  constexpr const char* kRow =
      R"(rows { fields { key: "n" value { number_value: 1 } } fields { key: "y" value { bool_value: true } }
                fields { key: "c" value { string_value: "a" } } })";
  const std::vector<std::vector<std::string>> forms = {
      {R"(info { rows: 4 weighted: true schema {
            features { name: "c" type: COLUMN_TYPE_CATEGORY levels: ["a", "b"] }
            features { name: "n" type: COLUMN_TYPE_NUMBER }
            target { name: "y" type: COLUMN_TYPE_CATEGORY levels: ["no", "yes"] } } }
          block { column: 0 storage: STORAGE_UINT8 values: "\0\1\0\1" missing: "\1\0\0\0" })",
       R"(block { column: 1 storage: STORAGE_FLOAT values: "AAAABBBBCCCCDDDD" })",
       R"(block { column: 2 storage: STORAGE_UINT8 values: "\0\1\1\0" })",
       R"(block { column: 3 storage: STORAGE_DOUBLE values: "@@@@@@@@AAAAAAA@BBBBBBB@CCCCCCC?" })"},
      {R"(roles { target: "y" } data: "c,n,y\na,1,0.5\nb,2,1.5\n")", R"(data: "a,,2.5\nb,4,7\n")",
       R"(validation_data: "c,n,y\nz,3,1\n")"},
      {absl::StrCat(R"(roles { target: "y" })", kRow),
       absl::StrReplaceAll(kRow, {{"true", "false"}})}};
  Conversation example;
  const std::vector<std::string>& form = forms[random.Below(forms.size())];
  for (size_t i = 0; i < form.size(); ++i) {
    CHECK(google::protobuf::TextFormat::ParseFromString(form[i], &example.uploads[i]));
  }
  CHECK(google::protobuf::TextFormat::ParseFromString(kRow, &example.predict));
  example.create.mutable_options()->set_model(static_cast<v1::ModelKind>(random.Below(6)));
  example.create.set_plan(static_cast<v1::Plan>(random.Below(3)));
  return example;
}

// Large but lawful sizes would only make the fuzzer slow.
absl::StatusOr<v1::Model> TrainBriefly(JobContext& job, v1::TrainOptions options) {
  HB_ASSIGN_OR_RETURN(const v1::TrainOptions resolved,
                      ResolveJobOptions(job.table().info(), options));
  if (resolved.has_forest()) options.mutable_forest()->set_trees(2);
  if (resolved.has_network()) options.mutable_network()->set_epochs(2);
  if (!resolved.network().hidden().empty()) {
    options.mutable_network()->clear_hidden();
    options.mutable_network()->add_hidden(3);
  }
  return Train(job, options);
}

class Service {
 public:
  Service() {
    constexpr int64_t kMemory = 1 << 30;
    const auto report = [this](const v1::Task&, Outcome outcome) {
      scheduler_.Apply(
          [&](TaskSchedule& schedule) { schedule.Finish(worker_, std::move(outcome)); });
    };
    const auto runner =
        std::make_shared<TaskRunner>(TaskRunnerOptions{.memory_bytes = kMemory, .report = report});
    scheduler_.Apply([&](TaskSchedule& schedule) {
      worker_ = schedule.AddWorker({.info = {.memory_bytes = kMemory}}, runner);
    });
  }

  void Hold(Conversation& talk) {
    size_t sent = 0;
    const auto next = [&](v1::UploadTableRequest& request) -> absl::StatusOr<bool> {
      if (sent == std::size(talk.uploads)) return false;
      request = talk.uploads[sent++];
      return true;
    };
    v1::UploadTableResponse table;
    if (!api_.UploadTable(next, table).ok()) return;
    if (talk.create.table_id().empty()) talk.create.set_table_id(table.table_id());
    if (v1::CreateJobResponse created; api_.CreateJob(talk.create, created).ok())
      Use(created.job().id(), talk);
    api_.Expire(-absl::InfiniteDuration());
    CHECK_EQ(state_->used_bytes(), 0);
  }

 private:
  void Use(const std::string& job, Conversation& talk) {
    v1::WatchJobRequest watch;
    watch.set_job_id(job);
    CHECK_OK(api_.WatchJob(watch, [](const auto&) { return true; }, [] { return false; }));
    if (talk.predict.model_case() == v1::PredictRequest::MODEL_NOT_SET)
      talk.predict.set_job_id(job);
    v1::PredictResponse predicted;
    // It would mean that training wrote a model that the reader refuses.
    CHECK(!absl::IsDataLoss(api_.Predict(talk.predict, predicted)));
    v1::ListJobsResponse listed;
    api_.ListJobs(talk.list, listed).IgnoreError();
    v1::DeleteJobRequest remove;
    remove.set_job_id(job);
    v1::DeleteJobResponse removed;
    CHECK_OK(api_.DeleteJob(remove, removed));
  }

  const std::unique_ptr<StateDir> state_ =
      StateDir::Open({.path = "request_fuzzer.state", .sync = false}).value();
  CoordinatorMetrics metrics_;
  Scheduler scheduler_{metrics_};
  WorkerId worker_ = 0;
  TrainerApi api_{*state_, scheduler_, metrics_, {.train = TrainBriefly}};
};

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  SetThreadCount(1);
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);  // Protobuf logs each bad string.
  std::filesystem::remove_all("request_fuzzer.state");
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Random random(seed);
  Conversation talk;
  if (!talk.Parse(data, size) || random.Below(100) == 0) talk = Example(random);
  const std::vector<google::protobuf::Message*> messages = talk.Messages();
  Mutate(*messages[random.Below(messages.size())], random);
  return Emit(talk.Serialize(), data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static auto* const service = new Service;
  Conversation talk;
  if (!talk.Parse(data, size)) return -1;
  service->Hold(talk);
  return 0;
}

}  // namespace hornbeam
