#include "client/report/layer_names.h"

#include "absl/strings/str_cat.h"
#include "core/net/attribution.h"
#include "core/table/table.h"

namespace hornbeam {
namespace {

std::vector<std::string> HiddenUnits(const v1::Network& network, int layer) {
  std::vector<std::string> names;
  for (int unit = 1; unit <= network.layers(layer).bias_size(); ++unit) {
    names.push_back(absl::StrCat("h", layer + 1, ".", unit));
  }
  return names;
}

std::vector<std::string> OutputUnits(const v1::ColumnSpec& target) {
  if (target.levels().empty()) return {target.name()};
  if (target.levels_size() == 2) return {target.levels(1)};
  return {target.levels().begin(), target.levels().end()};
}

const char* HiddenActivation(v1::Activation activation) {
  if (activation == v1::ACTIVATION_SIGMOID) return "sigmoid";
  return activation == v1::ACTIVATION_TANH ? "tanh" : "relu";
}

const char* OutputActivation(int classes, bool perceptron) {
  if (perceptron) return "step";
  if (classes == 0) return "linear";
  return classes == 2 ? "sigmoid" : "softmax";
}

}  // namespace

LayerNames NamesOfLayer(const v1::Schema& schema, const v1::Network& network, int layer) {
  LayerNames names;
  if (layer == 0) {
    for (const NetworkInput& input : NetworkInputs(schema, network)) {
      names.inputs.push_back(input.name);
    }
  } else {
    names.inputs = HiddenUnits(network, layer - 1);
  }
  if (layer + 1 < network.layers_size()) {
    names.title = absl::StrCat("Hidden layer ", layer + 1);
    names.activation = HiddenActivation(network.activation());
    names.outputs = HiddenUnits(network, layer);
  } else {
    names.title = "Output layer";
    names.activation = OutputActivation(ClassCount(schema), network.perceptron());
    names.outputs = OutputUnits(schema.target());
  }
  return names;
}

}  // namespace hornbeam
