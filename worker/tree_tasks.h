// Runs the tasks that grow trees.
#pragma once

#include "absl/status/statusor.h"
#include "hornbeam/v1/tree_tasks.pb.h"
#include "worker/task_context.h"

namespace hornbeam {

absl::StatusOr<v1::TreeResult> RunTreeTask(const v1::TreeTask& task, TaskContext& context);

}  // namespace hornbeam
