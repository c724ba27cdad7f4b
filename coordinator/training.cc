#include "coordinator/training.h"

#include <utility>

#include "coordinator/forest_driver.h"
#include "coordinator/hybrid_driver.h"
#include "coordinator/network_driver.h"
#include "coordinator/tree_driver.h"
#include "core/model/options.h"
#include "core/model/summary.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

absl::Status RunDriver(JobContext& job, v1::Model& model, OutOfBagVotes& out_of_bag) {
  const v1::TrainOptions options = model.options();
  const v1::RowSelection rows = SelectRows(options);
  if (options.model() == v1::MODEL_KIND_TREE) return TrainTree(job, options, rows, model);
  if (options.model() == v1::MODEL_KIND_HYBRID) return TrainHybrid(job, options, rows, model);
  if (options.model() != v1::MODEL_KIND_FOREST) {
    HB_ASSIGN_OR_RETURN(*model.mutable_network(), TrainNetwork(job, options, rows));
    return absl::OkStatus();
  }
  HB_ASSIGN_OR_RETURN(GrownForest forest, GrowForest(job, options, rows));
  for (v1::Tree& tree : forest.trees) model.mutable_trees()->Add(std::move(tree));
  out_of_bag = {std::move(forest.out_of_bag_rows), std::move(forest.out_of_bag_votes)};
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::TrainOptions> ResolveJobOptions(const v1::TableInfo& table,
                                                   v1::TrainOptions options) {
  if (options.model() == v1::MODEL_KIND_HYBRID) SetHybridDefaults(table, options);
  HB_ASSIGN_OR_RETURN(options, ResolveOptions(table, options));
  if (options.model() == v1::MODEL_KIND_TREE) {
    HB_RETURN_IF_ERROR(ResolvePruneOptions(table, options));
  }
  return options;
}

absl::StatusOr<v1::Model> Train(JobContext& job, const v1::TrainOptions& options) {
  v1::Model model;
  *model.mutable_schema() = job.table().schema();
  HB_ASSIGN_OR_RETURN(*model.mutable_options(), ResolveJobOptions(job.table().info(), options));
  OutOfBagVotes out_of_bag;
  HB_RETURN_IF_ERROR(RunDriver(job, model, out_of_bag));
  HB_RETURN_IF_ERROR(Summarize(job.table(), std::move(out_of_bag), model));
  return model;
}

}  // namespace hornbeam
