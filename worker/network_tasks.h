// Runs the tasks that train networks.
#pragma once

#include "absl/status/statusor.h"
#include "hornbeam/v1/network_tasks.pb.h"
#include "worker/task_context.h"

namespace hornbeam {

absl::StatusOr<v1::NetworkResult> RunNetworkTask(const v1::NetworkTask& task, TaskContext& context);

}  // namespace hornbeam
