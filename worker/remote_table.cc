#include "worker/remote_table.h"

#include <functional>
#include <utility>

#include "core/model/table_validation.h"
#include "core/table/column_block.h"
#include "core/table/column_storage.h"
#include "core/util/status.h"
#include "hornbeam/v1/cluster.grpc.pb.h"
#include "rpc/channel.h"
#include "worker/metrics.h"

namespace hornbeam {
namespace {

using Stub = v1::ClusterService::Stub;

absl::Status WrongSize() { return absl::DataLossError("columns came in the wrong size"); }

class GrpcTable final : public RemoteTable {
 public:
  GrpcTable(std::shared_ptr<Channel> channel, std::string id, v1::TableInfo info,
            WorkerMetrics& metrics)
      : channel_(std::move(channel)),
        stub_(v1::ClusterService::NewStub(channel_->grpc())),
        id_(std::move(id)),
        info_(std::move(info)),
        metrics_(metrics) {}

  const v1::TableInfo& info() const override { return info_; }

  absl::StatusOr<Column> Read(int column, int64_t begin, int64_t end) const override {
    v1::ReadColumnRequest request;
    request.set_table_id(id_);
    request.set_column(column);
    request.set_begin(begin);
    request.set_end(end);
    HB_ASSIGN_OR_RETURN(const std::vector<Column> parts, Blocks(&Stub::ReadColumn, request));
    Column rows = Concatenate(parts);
    HB_RETURN_IF_ERROR(Check(column, begin, end, rows));
    return rows;
  }

  absl::StatusOr<std::vector<Column>> Pick(const RowPick& pick) const override {
    v1::PickRowsRequest request;
    request.set_table_id(id_);
    request.set_column_begin(pick.column_begin);
    request.set_column_end(pick.column_end);
    request.mutable_rows()->Assign(pick.rows.begin(), pick.rows.end());
    HB_ASSIGN_OR_RETURN(std::vector<Column> columns, Blocks(&Stub::PickRows, request));
    if (std::ssize(columns) != pick.column_end - pick.column_begin) return WrongSize();
    // Later rows may hold more codes than earlier ones, so these count as the latest they can be.
    const int64_t end = pick.rows.back() + 1;
    for (int i = 0; i < std::ssize(columns); ++i) {
      HB_RETURN_IF_ERROR(Check(pick.column_begin + i, end - pick.rows.size(), end, columns[i]));
    }
    return columns;
  }

 private:
  template <typename Request, typename Response>
  using Method = std::unique_ptr<grpc::ClientReader<Response>> (Stub::*)(grpc::ClientContext*,
                                                                         const Request&);

  template <typename Request, typename Response>
  absl::StatusOr<std::vector<Column>> Blocks(Method<Request, Response> method,
                                             const Request& request) const {
    const auto context = channel_->NewContext();
    const auto reader = std::invoke(method, stub_, context.get(), request);
    std::vector<std::shared_ptr<Response>> responses;
    while (reader->Read(responses.emplace_back(std::make_shared<Response>()).get())) {
    }
    responses.pop_back();
    const absl::Status finished = channel_->Explain(reader->Finish());
    if (absl::IsUnauthenticated(finished)) {
      // The token was rotated after this worker joined. The task is tried again.
      channel_->RefreshToken().IgnoreError();
      return absl::UnavailableError(finished.message());
    }
    HB_RETURN_IF_ERROR(finished);

    std::vector<Column> blocks;
    for (const auto& response : responses) {
      HB_ASSIGN_OR_RETURN(blocks.emplace_back(), ViewBlock(response->block(), response));
      metrics_.CountColumnBytes(blocks.back().bytes());
    }
    return blocks;
  }

  absl::Status Check(int column, int64_t begin, int64_t end, const Column& rows) const {
    if (column < 0 || column >= column_count() || rows.size() != end - begin) return WrongSize();
    return begin == end ? absl::OkStatus() : ValidateValues(info_, column, begin, rows);
  }

  const std::shared_ptr<Channel> channel_;
  const std::unique_ptr<Stub> stub_;
  const std::string id_;
  const v1::TableInfo info_;
  WorkerMetrics& metrics_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const RemoteTable>> RemoteTable::Open(
    std::shared_ptr<Channel> channel, std::string id, v1::TableInfo info, WorkerMetrics& metrics) {
  HB_RETURN_IF_ERROR(ValidateTableInfo(info));
  return std::make_shared<GrpcTable>(std::move(channel), std::move(id), std::move(info), metrics);
}

}  // namespace hornbeam
