// A table that is read from the coordinator, a column's rows at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/table/row_pick.h"
#include "core/table/table.h"

namespace hornbeam {

class Channel;
class WorkerMetrics;

// It checks all that it is sent. A read that the connection fails gives Unavailable.
class RemoteTable : public TableSource {
 public:
  // `metrics` must outlive the table.
  static absl::StatusOr<std::shared_ptr<const RemoteTable>> Open(std::shared_ptr<Channel> channel,
                                                                 std::string id, v1::TableInfo info,
                                                                 WorkerMetrics& metrics);

  // Only the picked rows cross the network.
  virtual absl::StatusOr<std::vector<Column>> Pick(const RowPick& pick) const = 0;
};

}  // namespace hornbeam
