// Grows a tree from root to leaves where every column is at hand.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/tree/bag.h"
#include "core/tree/ranked_table.h"
#include "hornbeam/v1/tree_tasks.pb.h"

namespace hornbeam {

struct GrowthInputs {
  const v1::Schema& schema;
  const RankedTable& table;
  const Targets& targets;
  const v1::TreeRecipe& recipe;
  // Polled from any thread.
  absl::FunctionRef<bool()> cancelled;
};

// A forest's tree keeps to the calling thread; a single tree uses the pool.
absl::StatusOr<v1::GrownTree> GrowWhole(const GrowthInputs& inputs);

}  // namespace hornbeam
