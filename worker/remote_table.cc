#include "worker/remote_table.h"

#include <utility>

#include "core/table/column_block.h"
#include "core/table/column_storage.h"
#include "core/util/status.h"
#include "hornbeam/v1/cluster.grpc.pb.h"
#include "rpc/channel.h"
#include "worker/metrics.h"

namespace hornbeam {
namespace {

class RemoteTable final : public TableSource {
 public:
  RemoteTable(std::shared_ptr<Channel> channel, std::string id, v1::TableInfo info,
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
    const auto context = channel_->NewContext();
    const auto reader = stub_->ReadColumn(context.get(), request);

    std::vector<std::shared_ptr<v1::ReadColumnResponse>> responses;
    while (reader->Read(responses.emplace_back(std::make_shared<v1::ReadColumnResponse>()).get())) {
    }
    responses.pop_back();
    const absl::Status finished = channel_->Explain(reader->Finish());
    if (absl::IsUnauthenticated(finished)) {
      // The token was rotated after this worker joined. The task is tried again.
      channel_->RefreshToken().IgnoreError();
      return absl::UnavailableError(finished.message());
    }
    HB_RETURN_IF_ERROR(finished);

    std::vector<Column> parts;
    for (const auto& response : responses) {
      HB_ASSIGN_OR_RETURN(parts.emplace_back(), ViewBlock(response->block(), response));
      metrics_.CountColumnBytes(parts.back().bytes());
    }
    Column rows = Concatenate(parts);
    if (rows.size() != end - begin)
      return absl::DataLossError("a column came with the wrong length");
    return rows;
  }

 private:
  const std::shared_ptr<Channel> channel_;
  const std::unique_ptr<v1::ClusterService::Stub> stub_;
  const std::string id_;
  const v1::TableInfo info_;
  WorkerMetrics& metrics_;
};

}  // namespace

std::shared_ptr<const TableSource> OpenRemoteTable(std::shared_ptr<Channel> channel, std::string id,
                                                   v1::TableInfo info, WorkerMetrics& metrics) {
  return std::make_shared<RemoteTable>(std::move(channel), std::move(id), std::move(info), metrics);
}

}  // namespace hornbeam
