// Carries the scheduler's calls to workers in other processes, and serves them columns.
#include <grpcpp/support/server_callback.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_replace.h"
#include "coordinator/scheduler.h"
#include "coordinator/serve_call.h"
#include "coordinator/services.h"
#include "core/table/column_block.h"
#include "core/table/row_pick.h"
#include "core/util/status.h"
#include "hornbeam/v1/cluster.grpc.pb.h"
#include "rpc/duplex.h"
#include "rpc/event_log.h"
#include "rpc/job_state.h"

namespace hornbeam {
namespace {

constexpr int64_t kMaxMemoryBytes = int64_t{1} << 50;
constexpr size_t kMaxNameBytes = 256;

// A worker that listens on every interface is scraped at the address that it calls from.
std::string ReachableAddress(const std::string& claimed, const std::string& peer) {
  absl::StatusOr<Address> address = Address::Parse("", claimed);
  if (!address.ok() || address->is_socket_file()) return "";
  if (!address->is_wildcard()) return address->ToString();
  // gRPC spells a peer ipv4:10.0.0.2:4711 or ipv6:%5B::1%5D:4711.
  const absl::StatusOr<Address> caller = Address::Parse(
      "", absl::StrReplaceAll(peer, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", "["}, {"%5D", "]"}}));
  address->host = caller.ok() && !caller->is_socket_file() ? caller->host : "127.0.0.1";
  return address->ToString();
}

absl::StatusOr<WorkerProfile> ToProfile(const v1::Hello& hello, const std::string& peer) {
  if (hello.protocol_version() != kProtocolVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "this worker speaks protocol version ", hello.protocol_version(),
        " and the coordinator version ", kProtocolVersion, "; run the same release on both"));
  }
  if (hello.threads() < 1 || hello.threads() > kMaxThreads || hello.memory_bytes() < 1 ||
      hello.name().size() > kMaxNameBytes || hello.metrics_address().size() > kMaxNameBytes) {
    return BadInput("a worker's threads, memory or name are out of range");
  }
  return WorkerProfile{.info = {.threads = hello.threads(),
                                .memory_bytes = std::min(hello.memory_bytes(), kMaxMemoryBytes),
                                .arithmetic = hello.arithmetic()},
                       .instance = hello.instance(),
                       .name = hello.name(),
                       .metrics_address = ReachableAddress(hello.metrics_address(), peer)};
}

// The coordinator's end of one Work stream. It owns itself until gRPC is done with it.
class RemoteWorker final : public Duplex<grpc::ServerBidiReactor<v1::WorkRequest, v1::WorkResponse>,
                                         v1::WorkRequest, v1::WorkResponse>,
                           public TaskSink {
 public:
  RemoteWorker(Scheduler& scheduler, CoordinatorMetrics& metrics,
               const grpc::CallbackServerContext& call, TokenList& tokens)
      : scheduler_(scheduler),
        metrics_(metrics),
        call_(call),
        tokens_(tokens),
        peer_(call.peer()) {}

  void Begin(std::shared_ptr<RemoteWorker> self) {
    self_ = std::move(self);
    const absl::Status admission = Authorize(call_, tokens_);
    if (admission.ok()) return BeginReading();
    Close(Refuse(admission));
    Pump();
  }

  void Start(Attempt attempt) override {
    if (Remember(attempt.run)) {
      Queue([run = attempt.run](v1::WorkResponse& message) {
        v1::BeginRun& begin = *message.mutable_begin_run();
        begin.set_run(run->run);
        begin.set_job_id(run->job_id);
        begin.set_table_id(run->table_id);
        *begin.mutable_table() = run->table->info();
      });
    }
    Queue([attempt = std::move(attempt)](v1::WorkResponse& message) {
      v1::StartAttempt& start = *message.mutable_start();
      start.set_attempt(attempt.id);
      start.set_run(attempt.run->run);
      start.set_whole_worker(attempt.whole_worker);
      start.set_memory_bytes(attempt.memory_bytes);
      *start.mutable_task() = *attempt.task;
    });
  }

  void Cancel(uint64_t attempt) override {
    Queue([attempt](v1::WorkResponse& message) { message.set_cancel_attempt(attempt); });
  }

  void EndRun(uint64_t run) override {
    Queue([run](v1::WorkResponse& message) { message.set_end_run(run); });
    absl::MutexLock lock(runs_mutex_);
    runs_.erase(run);
  }

  void Dismiss() override { Close(grpc::Status::OK); }
  void Flush() override { Pump(); }

 private:
  bool Remember(const std::shared_ptr<const RunData>& run) {
    absl::MutexLock lock(runs_mutex_);
    return runs_.try_emplace(run->run, run).second;
  }

  grpc::Status Refuse(const absl::Status& reason) {
    LogEvent("worker_refused", {{"peer", peer_}, {"reason", reason.message()}});
    return ToGrpc(reason);
  }

  grpc::Status OnMessage(v1::WorkRequest& message) override {
    // A worker whose token has been removed could fetch no columns, and would fail every job. It
    // leaves as if it had drained, so that no task is blamed, and dials again with its latest
    // token.
    if (const absl::Status admission = Authorize(call_, tokens_); !admission.ok()) {
      scheduler_.Apply([&](TaskSchedule& schedule) { schedule.DrainWorker(id_); });
      return Refuse(admission);
    }
    if (message.has_hello() != (id_ == 0))
      return Refuse(BadInput("a worker must say hello first, and once"));
    switch (message.message_case()) {
      case v1::WorkRequest::kHello:
        return Join(message.hello());
      case v1::WorkRequest::kOutcome:
        metrics_.CountBytes(Traffic::kResults, message.ByteSizeLong());
        TakeOutcome(*message.mutable_outcome());
        return grpc::Status::OK;
      case v1::WorkRequest::kFetch:
        SendValue(message.fetch());
        return grpc::Status::OK;
      case v1::WorkRequest::kDrain:
        scheduler_.Apply([&](TaskSchedule& schedule) { schedule.DrainWorker(id_); });
        return grpc::Status::OK;
      default:
        return Refuse(BadInput("a worker sent a message of an unknown kind"));
    }
  }

  grpc::Status Join(const v1::Hello& hello) {
    absl::StatusOr<WorkerProfile> profile = ToProfile(hello, peer_);
    if (!profile.ok()) return Refuse(profile.status());
    scheduler_.Apply([&](TaskSchedule& schedule) {
      id_ = schedule.AddWorker(*std::move(profile), self_);
      Queue([id = id_](v1::WorkResponse& message) { message.set_worker_id(id); });
    });
    Pump();
    return grpc::Status::OK;
  }

  void TakeOutcome(v1::AttemptOutcome& sent) {
    const bool timed = std::isfinite(sent.seconds()) && sent.seconds() > 0;
    Outcome outcome;
    outcome.attempt = sent.attempt();
    outcome.seconds = timed ? sent.seconds() : 0;
    if (sent.has_result()) {
      outcome.result = std::move(*sent.mutable_result());
    } else {
      outcome.result = FromJobError(sent.error());
    }
    scheduler_.Apply([&](TaskSchedule& schedule) { schedule.Finish(id_, std::move(outcome)); });
  }

  absl::StatusOr<std::shared_ptr<const std::string>> FindValue(const v1::ValueRequest& request) {
    absl::MutexLock lock(runs_mutex_);
    const auto run = runs_.find(request.run());
    if (run == runs_.end()) return absl::CancelledError("the job has ended");
    return run->second->fetch(request.name());
  }

  void SendValue(const v1::ValueRequest& request) {
    const auto value = FindValue(request);
    size_t offset = 0;
    do {
      Queue([value, offset, id = request.request()](v1::WorkResponse& message) {
        v1::ValuePiece& piece = *message.mutable_value();
        piece.set_request(id);
        if (value.ok()) {
          piece.set_total_bytes((*value)->size());
          piece.set_data(std::string_view(**value).substr(offset, kChunkBytes));
        } else {
          *piece.mutable_error() = ToJobError(value.status());
        }
      });
      offset += kChunkBytes;
    } while (value.ok() && offset < (*value)->size());
    Pump();
  }

  void OnBuilt(v1::WorkResponse& message, size_t bytes) override {
    if (bytes > INT_MAX) message.mutable_start()->clear_task();  // The worker reports it.
    metrics_.CountBytes(Traffic::kTasks, bytes);
  }

  void OnLastRead(const grpc::Status&) override {
    scheduler_.Apply([&](TaskSchedule& schedule) { schedule.RemoveWorker(id_); });
  }

  void End(const grpc::Status& status) override { Finish(status); }
  void OnDone() override { self_.reset(); }

  Scheduler& scheduler_;
  CoordinatorMetrics& metrics_;
  // Only the reads use these two, which last until OnDone.
  const grpc::CallbackServerContext& call_;
  TokenList& tokens_;
  const std::string peer_;
  std::shared_ptr<RemoteWorker> self_;
  // Only the reads use it. 0 before hello.
  WorkerId id_ = 0;

  absl::Mutex runs_mutex_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<const RunData>> runs_ ABSL_GUARDED_BY(runs_mutex_);
};

absl::Status NotInTable() {
  return absl::OutOfRangeError("a worker asked for rows or a column that the table lacks");
}

class ClusterService final
    : public v1::ClusterService::WithCallbackMethod_Work<v1::ClusterService::Service> {
 public:
  ClusterService(Scheduler& scheduler, CoordinatorMetrics& metrics,
                 std::shared_ptr<TokenList> tokens)
      : scheduler_(scheduler), metrics_(metrics), tokens_(std::move(tokens)) {}

  grpc::ServerBidiReactor<v1::WorkRequest, v1::WorkResponse>* Work(
      grpc::CallbackServerContext* call) override {
    const auto worker = std::make_shared<RemoteWorker>(scheduler_, metrics_, *call, *tokens_);
    worker->Begin(worker);
    return worker.get();
  }

  grpc::Status ReadColumn(grpc::ServerContext* call, const v1::ReadColumnRequest* request,
                          grpc::ServerWriter<v1::ReadColumnResponse>* writer) override {
    return ServeCall("ReadColumn", *call, *tokens_, metrics_,
                     [&] { return SendRows(*request, *writer); });
  }

  grpc::Status PickRows(grpc::ServerContext* call, const v1::PickRowsRequest* request,
                        grpc::ServerWriter<v1::PickRowsResponse>* writer) override {
    return ServeCall("PickRows", *call, *tokens_, metrics_,
                     [&] { return SendPicked(*request, *writer); });
  }

 private:
  absl::StatusOr<std::shared_ptr<const TableSource>> FindTable(const std::string& id) const {
    auto table = scheduler_.Read([&](const TaskSchedule& s) { return s.FindTable(id); });
    if (table == nullptr) return absl::CancelledError("no running job uses that table");
    return table;
  }

  template <typename Response>
  absl::Status SendBlock(int column, const Column& rows, bool last,
                         grpc::ServerWriter<Response>& writer) {
    Response response;
    EncodeBlock(column, rows, *response.mutable_block());
    metrics_.CountBytes(Traffic::kColumns, rows.bytes());
    if (last) writer.WriteLast(response, {});  // It goes out with the status.
    return last || writer.Write(response) ? absl::OkStatus()
                                          : absl::CancelledError("the worker has gone");
  }

  absl::Status SendPicked(const v1::PickRowsRequest& request,
                          grpc::ServerWriter<v1::PickRowsResponse>& writer) {
    HB_ASSIGN_OR_RETURN(const auto table, FindTable(request.table_id()));
    const std::span<const uint32_t> rows = request.rows();
    if (request.column_begin() < 0 || request.column_end() > table->column_count() ||
        rows.empty() || rows.size() > kBlockRows || !std::ranges::is_sorted(rows) ||
        rows.back() >= table->rows() || rows.front() / kBlockRows != rows.back() / kBlockRows) {
      return NotInTable();
    }
    for (int column = request.column_begin(); column < request.column_end(); ++column) {
      HB_ASSIGN_OR_RETURN(const Column picked, hornbeam::PickRows(*table, column, rows));
      HB_RETURN_IF_ERROR(SendBlock(column, picked, column + 1 == request.column_end(), writer));
    }
    return absl::OkStatus();
  }

  absl::Status SendRows(const v1::ReadColumnRequest& request,
                        grpc::ServerWriter<v1::ReadColumnResponse>& writer) {
    HB_ASSIGN_OR_RETURN(const auto table, FindTable(request.table_id()));
    if (request.column() < 0 || request.column() >= table->column_count() || request.begin() < 0 ||
        request.begin() > request.end() || request.end() > table->rows()) {
      return NotInTable();
    }
    for (int64_t begin = request.begin(); begin < request.end();) {
      const int64_t end = std::min((begin / kBlockRows + 1) * kBlockRows, request.end());
      HB_ASSIGN_OR_RETURN(const Column rows, table->Read(request.column(), begin, end));
      HB_RETURN_IF_ERROR(SendBlock(request.column(), rows, end == request.end(), writer));
      begin = end;
    }
    return absl::OkStatus();
  }

  Scheduler& scheduler_;
  CoordinatorMetrics& metrics_;
  const std::shared_ptr<TokenList> tokens_;
};

}  // namespace

std::shared_ptr<grpc::Service> NewClusterService(Scheduler& scheduler, CoordinatorMetrics& metrics,
                                                 std::shared_ptr<TokenList> tokens) {
  return std::make_shared<ClusterService>(scheduler, metrics, std::move(tokens));
}

}  // namespace hornbeam
