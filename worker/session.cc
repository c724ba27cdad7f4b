#include "worker/session.h"

#include <utility>

#include "core/util/status.h"
#include "rpc/event_log.h"
#include "rpc/job_state.h"
#include "worker/remote_table.h"

namespace hornbeam {

Session::Session(std::shared_ptr<Channel> channel, TaskSink& runner, WorkerMetrics& metrics,
                 const v1::Hello& hello)
    : channel_(std::move(channel)),
      stub_(v1::ClusterService::NewStub(channel_->grpc())),
      context_(channel_->NewContext()),
      runner_(runner),
      metrics_(metrics) {
  stub_->async()->Work(context_.get(), this);
  // Tasks write from their own threads, so the call must last until End.
  AddHold();
  BeginReading();
  Queue([hello](v1::WorkRequest& message) { *message.mutable_hello() = hello; });
  Pump();
  StartCall();
}

std::optional<absl::Status> Session::Wait(absl::Duration timeout) {
  absl::MutexLock lock(mutex_);
  const auto ended = [this] { return end_.has_value(); };
  mutex_.AwaitWithTimeout(absl::Condition(&ended), timeout);
  return end_;
}

void Session::Report(Outcome outcome) {
  Queue([outcome = std::move(outcome)](v1::WorkRequest& message) mutable {
    v1::AttemptOutcome& sent = *message.mutable_outcome();
    sent.set_attempt(outcome.attempt);
    sent.set_seconds(outcome.seconds);
    if (outcome.result.ok()) {
      *sent.mutable_result() = *std::move(outcome.result);
    } else {
      *sent.mutable_error() = ToJobError(outcome.result.status());
    }
  });
  Pump();
}

void Session::Drain() {
  Queue([](v1::WorkRequest& message) { message.set_drain(true); });
  Pump();
}

void Session::OnBuilt(v1::WorkRequest& message, size_t bytes) {
  if (bytes <= INT_MAX) return;
  *message.mutable_outcome()->mutable_error() = ToJobError(absl::ResourceExhaustedError(
      "one task's result is over 2 GiB; limit the tree with --max-leaves or --min-samples-leaf"));
}

grpc::Status Session::OnMessage(v1::WorkResponse& message) {
  switch (message.message_case()) {
    case v1::WorkResponse::kWorkerId:
      worker_id_ = message.worker_id();
      LogEvent("connected",
               {{"worker", message.worker_id()}, {"coordinator", channel_->address()}});
      break;
    case v1::WorkResponse::kBeginRun:
      BeginRun(*message.mutable_begin_run());
      break;
    case v1::WorkResponse::kStart:
      return StartAttempt(*message.mutable_start());
    case v1::WorkResponse::kCancelAttempt:
      runner_.Cancel(message.cancel_attempt());
      runner_.Flush();
      break;
    case v1::WorkResponse::kEndRun:
      if (const auto run = runs_.extract(message.end_run()); run && run.mapped().ok()) {
        LogEvent("job_left", {{"worker", worker_id()}, {"job", (*run.mapped())->job_id}});
      }
      runner_.EndRun(message.end_run());
      runner_.Flush();
      break;
    case v1::WorkResponse::kValue:
      TakePiece(*message.mutable_value());
      break;
    default:
      return {grpc::INTERNAL, "the coordinator sent a message of an unknown kind"};
  }
  return grpc::Status::OK;
}

void Session::BeginRun(v1::BeginRun& run) {
  LogEvent("job_joined", {{"worker", worker_id()}, {"job", run.job_id()}});
  const auto table =
      RemoteTable::Open(channel_, run.table_id(), std::move(*run.mutable_table()), metrics_);
  if (!table.ok()) {
    runs_[run.run()] = table.status();
    return;
  }
  runs_[run.run()] = std::make_shared<RunData>(
      RunData{.run = run.run(),
              .job_id = run.job_id(),
              .table_id = run.table_id(),
              .table = *table,
              .fetch = [this, id = run.run()](std::string_view name) { return Fetch(id, name); },
              .pick = [table = *table](const RowPick& pick) { return table->Pick(pick); }});
}

grpc::Status Session::StartAttempt(v1::StartAttempt& start) {
  const auto run = runs_.find(start.run());
  if (run == runs_.end()) return {grpc::INTERNAL, "the coordinator sent a task of an unknown job"};
  if (!run->second.ok()) {
    Report({.attempt = start.attempt(), .result = run->second.status()});
    return grpc::Status::OK;
  }
  runner_.Start({.id = start.attempt(),
                 .run = *run->second,
                 .task = std::make_shared<v1::Task>(std::move(*start.mutable_task())),
                 .whole_worker = start.whole_worker(),
                 .memory_bytes = start.memory_bytes()});
  runner_.Flush();
  return grpc::Status::OK;
}

absl::StatusOr<std::shared_ptr<const std::string>> Session::Fetch(uint64_t run,
                                                                  std::string_view name) {
  Fetching fetching;
  v1::ValueRequest request;
  request.set_run(run);
  request.set_name(name);
  {
    absl::MutexLock lock(mutex_);
    request.set_request(++last_fetch_);
    fetches_[request.request()] = &fetching;
  }
  Queue([request](v1::WorkRequest& message) { *message.mutable_fetch() = request; });
  Pump();

  const auto over = [&] { return fetching.end.has_value() || !reading_; };
  const absl::MutexLock lock(mutex_, absl::Condition(&over));
  fetches_.erase(request.request());
  HB_RETURN_IF_ERROR(fetching.end.value_or(absl::UnavailableError("the connection was lost")));
  return std::make_shared<const std::string>(std::move(fetching.value));
}

void Session::TakePiece(v1::ValuePiece& piece) {
  absl::MutexLock lock(mutex_);
  const auto found = fetches_.find(piece.request());
  if (found == fetches_.end()) return;
  Fetching& fetching = *found->second;
  if (piece.has_error()) {
    fetching.end = FromJobError(piece.error());
    return;
  }
  if (piece.total_bytes() > INT_MAX) {
    fetching.end = absl::OutOfRangeError("a task's input is over 2 GiB");
    return;
  }
  if (piece.data().size() == piece.total_bytes()) {
    fetching.value = std::move(*piece.mutable_data());
  } else {
    fetching.value.reserve(piece.total_bytes());
    fetching.value.append(piece.data());
  }
  if (fetching.value.size() >= piece.total_bytes()) fetching.end = absl::OkStatus();
}

void Session::OnLastRead(const grpc::Status& reason) {
  // Where the stream has ended by itself, cancelling it would hide the coordinator's reason.
  if (reason.error_code() != grpc::UNAVAILABLE) {
    LogEvent("bad_message", {{"worker", worker_id()}, {"error", reason.error_message()}});
    Abort();
  }
  absl::MutexLock lock(mutex_);
  reading_ = false;
}

void Session::OnDone(const grpc::Status& status) {
  absl::MutexLock lock(mutex_);
  end_ = channel_->Explain(status);
}

}  // namespace hornbeam
