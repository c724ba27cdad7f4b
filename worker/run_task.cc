// Hands a task to the code for its kind.
#include "worker/network_tasks.h"
#include "worker/task_runner.h"
#include "worker/tree_tasks.h"

namespace hornbeam {

absl::StatusOr<v1::TaskResult> RunTask(const v1::Task& task, TaskContext& context) {
  v1::TaskResult result;
  switch (task.work_case()) {
    case v1::Task::kTree: {
      HB_ASSIGN_OR_RETURN(*result.mutable_tree(), RunTreeTask(task.tree(), context));
      return result;
    }
    case v1::Task::kNetwork: {
      HB_ASSIGN_OR_RETURN(*result.mutable_network(), RunNetworkTask(task.network(), context));
      return result;
    }
    case v1::Task::WORK_NOT_SET:
      break;
  }
  return absl::UnimplementedError("a task is of an unknown kind, or was over 2 GiB");
}

}  // namespace hornbeam
