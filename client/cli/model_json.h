// A whole model as JSON, for `hornbeam show`.
#pragma once

#include <span>

#include "client/cli/output.h"
#include "client/report/tree_text.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Writes `trees` of the model, each down to `most_depth`, a few nodes at a time.
void WriteModelJson(const v1::Model& model, std::span<const v1::Tree* const> trees,
                    uint32_t most_depth, TextSink sink);

}  // namespace hornbeam
