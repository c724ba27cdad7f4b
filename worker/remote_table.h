// A table that is read from the coordinator, a column's rows at a time.
#pragma once

#include <memory>
#include <string>

#include "core/table/table.h"

namespace hornbeam {

class Channel;
class WorkerMetrics;

// A read that the connection fails gives Unavailable. `metrics` must outlive the table.
std::shared_ptr<const TableSource> OpenRemoteTable(std::shared_ptr<Channel> channel, std::string id,
                                                   v1::TableInfo info, WorkerMetrics& metrics);

}  // namespace hornbeam
