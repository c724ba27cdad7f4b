// Carries TrainerApi over gRPC. Its calls may wait for a disk or a job, so each has a thread.
#include <utility>

#include "coordinator/serve_call.h"
#include "coordinator/services.h"
#include "coordinator/trainer_api.h"
#include "hornbeam/v1/trainer.grpc.pb.h"

namespace hornbeam {
namespace {

using grpc::ServerContext;

// Without the check, an upload that was cut off could pass for a shorter table.
template <typename Request>
auto ReadFrom(ServerContext* call, grpc::ServerReader<Request>* reader) {
  return [=](Request& request) -> absl::StatusOr<bool> {
    if (reader->Read(&request)) return true;
    if (call->IsCancelled()) return absl::CancelledError("the upload was cut off");
    return false;
  };
}

template <typename Response>
auto WriteTo(grpc::ServerWriter<Response>* writer) {
  return [=](const Response& response) { return writer->Write(response); };
}

#define HB_UNARY_METHOD(Name)                                                  \
  grpc::Status Name(ServerContext* call, const v1::Name##Request* request,     \
                    v1::Name##Response* response) override {                   \
    return Serve(#Name, call, [&] { return api_.Name(*request, *response); }); \
  }

class TrainerService final : public v1::TrainerService::Service {
 public:
  TrainerService(TrainerApi& api, CoordinatorMetrics& metrics, std::shared_ptr<TokenList> tokens)
      : api_(api), metrics_(metrics), tokens_(std::move(tokens)) {}

  HB_UNARY_METHOD(GetTable)
  HB_UNARY_METHOD(CreateJob)
  HB_UNARY_METHOD(GetJob)
  HB_UNARY_METHOD(ListJobs)
  HB_UNARY_METHOD(CancelJob)
  HB_UNARY_METHOD(DeleteJob)
  HB_UNARY_METHOD(Predict)
  HB_UNARY_METHOD(GetStatus)

  grpc::Status UploadTable(ServerContext* call, grpc::ServerReader<v1::UploadTableRequest>* reader,
                           v1::UploadTableResponse* response) override {
    return Serve("UploadTable", call,
                 [&] { return api_.UploadTable(ReadFrom(call, reader), *response); });
  }

  grpc::Status UploadModel(ServerContext* call, grpc::ServerReader<v1::UploadModelRequest>* reader,
                           v1::UploadModelResponse* response) override {
    return Serve("UploadModel", call,
                 [&] { return api_.UploadModel(ReadFrom(call, reader), *response); });
  }

  grpc::Status WatchJob(ServerContext* call, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    return Serve("WatchJob", call, [&] {
      return api_.WatchJob(*request, WriteTo(writer), [&] { return call->IsCancelled(); });
    });
  }

  grpc::Status DownloadModel(ServerContext* call, const v1::DownloadModelRequest* request,
                             grpc::ServerWriter<v1::DownloadModelResponse>* writer) override {
    return Serve("DownloadModel", call,
                 [&] { return api_.DownloadModel(*request, WriteTo(writer)); });
  }

 private:
  grpc::Status Serve(const char* method, ServerContext* call,
                     absl::FunctionRef<absl::Status()> handler) {
    return ServeCall(method, *call, *tokens_, metrics_, handler);
  }

  TrainerApi& api_;
  CoordinatorMetrics& metrics_;
  const std::shared_ptr<TokenList> tokens_;
};

}  // namespace

std::shared_ptr<grpc::Service> NewTrainerService(TrainerApi& api, CoordinatorMetrics& metrics,
                                                 std::shared_ptr<TokenList> tokens) {
  return std::make_shared<TrainerService>(api, metrics, std::move(tokens));
}

}  // namespace hornbeam
