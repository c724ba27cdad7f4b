#include "client/client.h"

#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "core/model/model_file.h"
#include "core/table/column_block.h"
#include "hornbeam/v1/trainer.grpc.pb.h"
#include "rpc/channel.h"
#include "rpc/job_state.h"
#include "rpc/random_id.h"
#include "rpc/wire.h"

namespace hornbeam {
namespace {

using Stub = v1::TrainerService::Stub;

// Pings find a dead coordinator long before this; it is for a live one that is stuck.
constexpr absl::Duration kCallTimeout = absl::Minutes(5);
constexpr absl::Duration kRetryPause = absl::Milliseconds(100);

// A coordinator that is stopping cancels the calls in flight.
bool IsOutage(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

template <typename Request>
Request AboutJob(const std::string& id) {
  Request request;
  request.set_job_id(id);
  return request;
}

}  // namespace

struct Client::Connection {
  std::shared_ptr<Channel> channel;
  std::unique_ptr<Stub> stub;
};

Client::Client(ClientOptions options, std::shared_ptr<const Connection> connection)
    : options_(std::move(options)), connection_(std::move(connection)) {}

absl::StatusOr<Client> Client::Connect(ClientOptions options) {
  auto connection = std::make_shared<Connection>();
  HB_ASSIGN_OR_RETURN(connection->channel, Channel::Open(options.coordinator, options.credentials));
  connection->stub = v1::TrainerService::NewStub(connection->channel->grpc());
  Client client(std::move(options), std::move(connection));
  const absl::Status status = client.Impatient().GetStatus().status();
  if (absl::IsUnimplemented(status)) {
    return absl::UnavailableError(
        absl::StrCat("the server at ", client.options_.coordinator, " is not a coordinator"));
  }
  HB_RETURN_IF_ERROR(status);
  return client;
}

Client Client::Impatient() const { return {{.patience = absl::ZeroDuration()}, connection_}; }

absl::Status Client::Retry(absl::FunctionRef<absl::Status(absl::FunctionRef<void()>)> call) const {
  std::optional<absl::Time> lost;
  const auto tell = [&](std::string_view text) {
    if (options_.notice) options_.notice(text);
  };
  const auto answered = [&] {
    if (std::exchange(lost, std::nullopt)) tell("the coordinator is back");
  };
  for (bool refused = false;;) {
    absl::Status status = call(answered);
    // The token may have been rotated since it was read.
    if (absl::IsUnauthenticated(status) && !std::exchange(refused, true) &&
        connection_->channel->RefreshToken().ok()) {
      continue;
    }
    if (!IsOutage(status)) {
      answered();
      return status;
    }
    if (!lost) {
      lost = absl::Now();
      tell(absl::StrCat("lost the coordinator at ", options_.coordinator, "; waiting up to ",
                        absl::FormatDuration(options_.patience), " for it"));
    }
    if (absl::Now() - *lost >= options_.patience) return status;
    absl::SleepFor(kRetryPause);
  }
}

template <typename Response, typename Method, typename Request>
absl::StatusOr<Response> Client::Call(Method method, const Request& request) const {
  Response response;
  HB_RETURN_IF_ERROR(Retry([&](auto) {
    const auto context = connection_->channel->NewContext(kCallTimeout);
    return connection_->channel->Explain(
        std::invoke(method, connection_->stub, context.get(), request, &response));
  }));
  return response;
}

// `produce` is given a function that sends one request, and passes on its failure.
template <typename Response, typename Method, typename Produce>
absl::StatusOr<Response> Client::Upload(Method method, Produce produce) const {
  Response response;
  HB_RETURN_IF_ERROR(Retry([&](auto) {
    const auto context = connection_->channel->NewContext();
    const auto writer = std::invoke(method, connection_->stub, context.get(), &response);
    bool open = true;
    absl::Status produced = produce([&](const auto& request) {
      open = writer->Write(request);
      return open ? absl::OkStatus() : absl::AbortedError("the stream has ended");
    });
    if (open && !produced.ok()) {
      context->TryCancel();
      writer->Finish();
      return produced;
    }
    writer->WritesDone();
    return connection_->channel->Explain(writer->Finish());
  }));
  return response;
}

absl::StatusOr<std::string> Client::UploadTable(const TableSource& table) const {
  v1::GetTableRequest lookup;
  HB_ASSIGN_OR_RETURN(*lookup.mutable_table_id(), TableId(table));
  absl::Status found = Call<v1::GetTableResponse>(&Stub::GetTable, lookup).status();
  if (found.ok()) return lookup.table_id();
  if (!absl::IsNotFound(found) && !absl::IsDataLoss(found)) return found;

  const auto produce = [&](auto send) {
    v1::UploadTableRequest request;
    *request.mutable_info() = table.info();
    return ForEachBlock(table, [&](int column, const Column& block) {
      EncodeBlock(column, block, *request.mutable_block());
      absl::Status sent = send(request);
      request.clear_info();
      return sent;
    });
  };
  HB_ASSIGN_OR_RETURN(const auto response,
                      Upload<v1::UploadTableResponse>(&Stub::UploadTable, produce));
  return response.table_id();
}

absl::StatusOr<v1::Job> Client::CreateJob(const std::string& table_id, const JobRequest& request,
                                          std::string request_id) const {
  v1::CreateJobRequest message;
  message.set_table_id(table_id);
  *message.mutable_options() = request.options;
  message.set_plan(request.plan);
  message.set_request_id(request_id.empty() ? RandomHex(16) : std::move(request_id));
  HB_ASSIGN_OR_RETURN(const auto response, Call<v1::CreateJobResponse>(&Stub::CreateJob, message));
  return response.job();
}

absl::StatusOr<v1::Job> Client::GetJob(const std::string& id) const {
  HB_ASSIGN_OR_RETURN(const auto response,
                      Call<v1::GetJobResponse>(&Stub::GetJob, AboutJob<v1::GetJobRequest>(id)));
  return response.job();
}

absl::StatusOr<std::vector<v1::Job>> Client::ListJobs() const {
  std::vector<v1::Job> jobs;
  v1::ListJobsRequest request;
  request.set_page_size(1000);
  do {
    HB_ASSIGN_OR_RETURN(const auto page, Call<v1::ListJobsResponse>(&Stub::ListJobs, request));
    jobs.insert(jobs.end(), page.jobs().begin(), page.jobs().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return jobs;
}

absl::StatusOr<v1::Job> Client::WatchJob(const std::string& id,
                                         absl::FunctionRef<void(const v1::Job&)> see) const {
  v1::Job job;
  HB_RETURN_IF_ERROR(Retry([&](absl::FunctionRef<void()> answered) {
    const auto context = connection_->channel->NewContext();
    const auto reader =
        connection_->stub->WatchJob(context.get(), AboutJob<v1::WatchJobRequest>(id));
    for (v1::WatchJobResponse response; reader->Read(&response);) {
      answered();
      job = response.job();
      see(job);
    }
    return connection_->channel->Explain(reader->Finish());
  }));
  return job;
}

absl::StatusOr<v1::Job> Client::CancelJob(const std::string& id) const {
  HB_ASSIGN_OR_RETURN(
      const auto response,
      Call<v1::CancelJobResponse>(&Stub::CancelJob, AboutJob<v1::CancelJobRequest>(id)));
  return response.job();
}

absl::Status Client::DeleteJob(const std::string& id) const {
  return Call<v1::DeleteJobResponse>(&Stub::DeleteJob, AboutJob<v1::DeleteJobRequest>(id)).status();
}

absl::StatusOr<v1::Model> Client::DownloadModel(const std::string& job_id) const {
  v1::Model model;
  HB_RETURN_IF_ERROR(Retry([&](auto) -> absl::Status {
    const auto context = connection_->channel->NewContext();
    const auto stream =
        connection_->stub->DownloadModel(context.get(), AboutJob<v1::DownloadModelRequest>(job_id));
    ModelReader reader;
    absl::Status read;
    for (v1::DownloadModelResponse response; read.ok() && stream->Read(&response);) {
      read = reader.Add(response.data());
    }
    if (!read.ok()) context->TryCancel();
    read.Update(connection_->channel->Explain(stream->Finish()));
    HB_RETURN_IF_ERROR(read);
    HB_ASSIGN_OR_RETURN(model, reader.Finish());
    return absl::OkStatus();
  }));
  return model;
}

absl::StatusOr<std::string> Client::UploadModel(const v1::Model& model) const {
  const auto produce = [&](auto send) {
    return WriteModel(model, [&](std::string_view bytes) {
      v1::UploadModelRequest request;
      for (size_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
        request.set_data(bytes.substr(offset, kChunkBytes));
        HB_RETURN_IF_ERROR(send(request));
      }
      return absl::OkStatus();
    });
  };
  HB_ASSIGN_OR_RETURN(const auto response,
                      Upload<v1::UploadModelResponse>(&Stub::UploadModel, produce));
  return response.model_id();
}

absl::StatusOr<v1::PredictResponse> Client::Predict(const v1::PredictRequest& request) const {
  return Call<v1::PredictResponse>(&Stub::Predict, request);
}

absl::StatusOr<v1::GetStatusResponse> Client::GetStatus() const {
  return Call<v1::GetStatusResponse>(&Stub::GetStatus, v1::GetStatusRequest());
}

}  // namespace hornbeam
