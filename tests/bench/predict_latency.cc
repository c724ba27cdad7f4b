// Times one-row Predict calls beside empty calls to the same coordinator, in turn, and prints the
// median microseconds of each. The empty call is gRPC's health check, which runs none of our code.
//
//   predict_latency HOST:PORT < a PredictRequest as JSON, whose rows are sent one at a time
#include <google/protobuf/empty.pb.h>
#include <google/protobuf/util/json_util.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/proto_utils.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/util/status.h"
#include "hornbeam/v1/trainer.pb.h"
#include "rpc/channel.h"

namespace hornbeam {
namespace {

constexpr int kCalls = 5000;

template <typename Response, typename Request>
absl::StatusOr<double> TimeCall(const Channel& channel, grpc::CompletionQueue& queue,
                                const std::string& method, const Request& request) {
  grpc::TemplatedGenericStub<Request, Response> stub(channel.grpc());
  const auto start = std::chrono::steady_clock::now();
  const auto context = channel.NewContext();
  const auto call = stub.PrepareUnaryCall(context.get(), method, request, &queue);
  Response response;
  grpc::Status status;
  void* tag = nullptr;
  bool ok = false;
  call->StartCall();
  call->Finish(&response, &status, call.get());
  if (!queue.Next(&tag, &ok)) return absl::InternalError("the queue has shut down");
  const auto took = std::chrono::steady_clock::now() - start;
  HB_RETURN_IF_ERROR(channel.Explain(status));
  return std::chrono::duration<double, std::micro>(took).count();
}

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

absl::Status Run(const std::string& address) {
  using google::protobuf::Empty;
  v1::PredictRequest all;
  const std::string json(std::istreambuf_iterator<char>(std::cin), {});
  HB_RETURN_IF_ERROR(google::protobuf::util::JsonStringToMessage(json, &all));
  if (all.rows().empty()) return BadInput("the request has no rows");
  HB_ASSIGN_OR_RETURN(const auto channel, Channel::Open(address, {}));

  grpc::CompletionQueue queue;
  v1::PredictRequest request;
  request.set_job_id(all.job_id());
  request.add_rows();
  std::vector<double> empty(kCalls), predict(kCalls);
  for (int call = 0; call < kCalls; ++call) {
    *request.mutable_rows(0) = all.rows(call % all.rows_size());
    HB_ASSIGN_OR_RETURN(empty[call],
                        TimeCall<Empty>(*channel, queue, "/grpc.health.v1.Health/Check", Empty()));
    HB_ASSIGN_OR_RETURN(predict[call],
                        TimeCall<v1::PredictResponse>(
                            *channel, queue, "/hornbeam.v1.TrainerService/Predict", request));
  }
  absl::PrintF("%.1f %.1f\n", Median(predict), Median(empty));
  return absl::OkStatus();
}

}  // namespace
}  // namespace hornbeam

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? hornbeam::Run(argv[1]) : hornbeam::BadInput("usage: predict_latency HOST:PORT");
  if (!status.ok()) absl::FPrintF(stderr, "error: %s\n", status.message());
  return status.ok() ? 0 : 1;
}
