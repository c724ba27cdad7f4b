// A whole model as JSON, for `hornbeam show`.
#pragma once

#include <span>

#include "client/cli/output.h"
#include "client/report/tree_text.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// A node's rows, weight and prediction, and each class's weight there.
Json NodeCountsJson(const TreeIndex& tree, uint32_t node);

// Writes `trees` of the model, each down to `most_depth`, a node at a time.
void WriteModelJson(const v1::Model& model, std::span<const v1::Tree* const> trees,
                    uint32_t most_depth, TextSink sink);

}  // namespace hornbeam
