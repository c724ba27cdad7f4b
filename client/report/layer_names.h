// What to call a network's layers and their units.
#pragma once

#include <string>
#include <vector>

#include "hornbeam/v1/network.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Users' text, not escaped.
struct LayerNames {
  // "Hidden layer 1" or "Output layer".
  std::string title;
  // What turns its sums into activations: "relu", "softmax", "step" and so on.
  std::string activation;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

LayerNames NamesOfLayer(const v1::Schema& schema, const v1::Network& network, int layer);

}  // namespace hornbeam
