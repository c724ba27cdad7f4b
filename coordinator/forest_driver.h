// Grows one tree or a forest on a job's workers.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/job_context.h"
#include "hornbeam/v1/tree.pb.h"

namespace hornbeam {

struct GrownForest {
  std::vector<v1::Tree> trees;
  // The training rows that at least one tree left out, ascending.
  std::vector<uint32_t> out_of_bag_rows;
  // For each of those rows, the mean vote of those trees: a share per class, or one value.
  std::vector<double> out_of_bag_votes;
};

// Both take options that ResolveTreeOptions has filled in. The tree is not pruned.
absl::StatusOr<v1::Tree> GrowSingleTree(JobContext& job, const v1::TreeOptions& options,
                                        const v1::RowSelection& rows);
absl::StatusOr<GrownForest> GrowForest(JobContext& job, const v1::TrainOptions& options,
                                       const v1::RowSelection& rows);

}  // namespace hornbeam
