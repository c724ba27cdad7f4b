// A tree's nodes as JSON. A forest has millions, so they are written as text, with no Json between.
#pragma once

#include <cstdint>

#include "client/cli/output.h"
#include "client/report/tree_text.h"

namespace hornbeam {

// Null if the message holds what JSON cannot.
Json MessageJson(const google::protobuf::Message& message);

// A node's rows, weight and prediction, and each class's weight there.
Json NodeCountsJson(const TreeIndex& tree, uint32_t node);

// An object with the tree's size and a flat list of its nodes. Uses the thread pool.
void WriteTreeJson(const TreeView& view, TextSink sink);

}  // namespace hornbeam
