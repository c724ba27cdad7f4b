// The C++ client of a running coordinator. trainer.proto describes each call.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "client/trainer.h"
#include "hornbeam/v1/trainer.pb.h"
#include "rpc/credentials.h"

namespace hornbeam {

struct ClientOptions {
  // HOST:PORT
  std::string coordinator;
  CredentialFiles credentials;
  // How long a call keeps trying a coordinator that has answered before, as across its restart.
  absl::Duration patience = absl::Minutes(10);
  // Optional. Told when the coordinator goes away and when it is back.
  std::function<void(std::string_view)> notice;
};

// Thread-safe.
class Client {
 public:
  // Fails at once if no coordinator answers, or if it refuses the credentials.
  static absl::StatusOr<Client> Connect(ClientOptions options);

  // Returns the table's id. A table that the coordinator has already is not sent.
  absl::StatusOr<std::string> UploadTable(const TableSource& table) const;

  // An empty `request_id` gets a random one, so that a retry never makes a second job.
  absl::StatusOr<v1::Job> CreateJob(const std::string& table_id, const JobRequest& request,
                                    std::string request_id = "") const;
  absl::StatusOr<v1::Job> GetJob(const std::string& id) const;
  // All of them, newest first.
  absl::StatusOr<std::vector<v1::Job>> ListJobs() const;
  // Shows `see` the job after each change, and returns it when it has finished, in whatever state.
  absl::StatusOr<v1::Job> WatchJob(const std::string& id,
                                   absl::FunctionRef<void(const v1::Job&)> see) const;
  absl::StatusOr<v1::Job> CancelJob(const std::string& id) const;
  absl::Status DeleteJob(const std::string& id) const;

  absl::StatusOr<v1::Model> DownloadModel(const std::string& job_id) const;
  // Returns an id for Predict.
  absl::StatusOr<std::string> UploadModel(const v1::Model& model) const;
  absl::StatusOr<v1::PredictResponse> Predict(const v1::PredictRequest& request) const;

  absl::StatusOr<v1::GetStatusResponse> GetStatus() const;

  // A client on the same connection that does not try a call again.
  Client Impatient() const;

 private:
  struct Connection;

  Client(ClientOptions options, std::shared_ptr<const Connection> connection);

  // `call` may invoke its argument to say that the coordinator has answered.
  absl::Status Retry(absl::FunctionRef<absl::Status(absl::FunctionRef<void()>)> call) const;
  template <typename Response, typename Method, typename Request>
  absl::StatusOr<Response> Call(Method method, const Request& request) const;
  template <typename Response, typename Method, typename Produce>
  absl::StatusOr<Response> Upload(Method method, Produce produce) const;

  ClientOptions options_;
  std::shared_ptr<const Connection> connection_;
};

}  // namespace hornbeam
