// Finishes a freshly trained model: calibrates it, scores it and records what its table was like.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/table/table.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// A forest's votes on the training rows, each by the trees that left it out. Empty for other kinds.
struct OutOfBagVotes {
  // Ascending.
  std::vector<uint32_t> rows;
  // Row by row: a share per class, or one value.
  std::vector<double> votes;
};

// Fills `model.calibration` and `model.summary`. Scores weigh rows by their own weights and not by
// their class's, so that they compare with a test table's.
absl::Status Summarize(const TableSource& table, OutOfBagVotes out_of_bag, v1::Model& model);

}  // namespace hornbeam
