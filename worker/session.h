// One stay of a worker with its coordinator: the worker's end of the Work stream.
#pragma once

#include <grpcpp/support/client_callback.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "hornbeam/v1/cluster.grpc.pb.h"
#include "rpc/channel.h"
#include "rpc/duplex.h"
#include "rpc/task_link.h"
#include "worker/metrics.h"

namespace hornbeam {

// Passes what arrives to `runner`, which must be stopped before the session is destroyed.
class Session final : public Duplex<grpc::ClientBidiReactor<v1::WorkRequest, v1::WorkResponse>,
                                    v1::WorkResponse, v1::WorkRequest> {
 public:
  Session(std::shared_ptr<Channel> channel, TaskSink& runner, WorkerMetrics& metrics,
          const v1::Hello& hello);

  // Waits for the stream to end and returns why it did; nothing after `timeout`. It must have
  // ended before the session is destroyed.
  std::optional<absl::Status> Wait(absl::Duration timeout);
  // 0 until the coordinator has accepted the worker.
  uint64_t worker_id() const { return worker_id_; }

  void Report(Outcome outcome);
  void Drain();
  void Abort() { context_->TryCancel(); }

 private:
  struct Fetching {
    std::string value;
    std::optional<absl::Status> end;
  };

  grpc::Status OnMessage(v1::WorkResponse& message) override;
  void OnLastRead(const grpc::Status& reason) override;
  void OnBuilt(v1::WorkRequest& message, size_t bytes) override;
  void End(const grpc::Status&) override { RemoveHold(); }
  void OnDone(const grpc::Status& status) override;

  void BeginRun(v1::BeginRun& run);
  grpc::Status StartAttempt(v1::StartAttempt& start);
  void TakePiece(v1::ValuePiece& piece);
  absl::StatusOr<std::shared_ptr<const std::string>> Fetch(uint64_t run, std::string_view name);

  const std::shared_ptr<Channel> channel_;
  const std::unique_ptr<v1::ClusterService::Stub> stub_;
  const std::unique_ptr<grpc::ClientContext> context_;
  TaskSink& runner_;
  WorkerMetrics& metrics_;
  std::atomic<uint64_t> worker_id_ = 0;
  // Only the reads use it. A run whose table is not valid has the error that its tasks get.
  absl::flat_hash_map<uint64_t, absl::StatusOr<std::shared_ptr<const RunData>>> runs_;

  absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, Fetching*> fetches_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_fetch_ ABSL_GUARDED_BY(mutex_) = 0;
  bool reading_ ABSL_GUARDED_BY(mutex_) = true;
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
