#include "client/cli/model_json.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/training_output.h"
#include "client/cli/tree_json.h"
#include "client/report/layer_names.h"
#include "core/model/scores.h"
#include "core/table/table.h"

namespace hornbeam {
namespace {

void WriteLayer(const v1::Model& model, int at, TextSink sink) {
  const v1::Layer& layer = model.network().layers(at);
  const LayerNames names = NamesOfLayer(model.schema(), model.network(), at);
  sink(absl::StrCat("{\"activation\":", JsonText(names.activation), ",\"inputs\":",
                    JsonText(names.inputs), ",\"outputs\":", JsonText(names.outputs),
                    ",\"bias\":", JsonText(layer.bias()), ",\"weights\":["));
  for (size_t input = 0; input < names.inputs.size(); ++input) {
    const auto first = layer.weights().begin() + input * layer.bias_size();
    sink(absl::StrCat(input > 0 ? ",\n" : "\n",
                      JsonText(std::vector<float>(first, first + layer.bias_size()))));
  }
  sink("]}");
}

// Everything but the trees and the layers.
Json Description(const v1::Model& model) {
  Json json = TrainingJson(model);
  json.erase("trees");
  json["columns"] = MessageJson(model.schema())["features"];
  json["options"] = MessageJson(model.options());
  if (model.has_pruning()) {
    json["pruning"]["metric"] = MetricName(model.pruning().metric());
    const Json report = MessageJson(model.pruning());
    for (const char* key : {"validation_rows", "grown", "kept", "curve"}) {
      if (report.contains(key)) json["pruning"][key] = report[key];
    }
  }
  if (model.has_calibration()) json["calibration"] = MessageJson(model.calibration());
  if (model.has_network()) {
    const v1::Network& network = model.network();
    json["history"] = MessageJson(network.history())["epochs"];
    for (const v1::FeatureEncoding& encoding : network.features()) {
      json["encodings"].push_back(MessageJson(encoding));
    }
    if (ClassCount(model.schema()) == 0) {
      json["target_center"] = network.target_center();
      json["target_scale"] = network.target_scale();
    }
  }
  return json;
}

}  // namespace

void WriteModelJson(const v1::Model& model, std::span<const v1::Tree* const> trees,
                    uint32_t most_depth, TextSink sink) {
  sink("{\n");
  const Json description = Description(model);
  for (const auto& [key, value] : description.items()) {
    sink(absl::StrCat("\"", key, "\":", JsonText(value), ",\n"));
  }
  sink("\"layers\":[");
  for (int at = 0; at < model.network().layers_size(); ++at) {
    sink(at > 0 ? ",\n" : "");
    WriteLayer(model, at, sink);
  }
  sink("],\n\"trees\":[");
  for (size_t at = 0; at < trees.size(); ++at) {
    sink(at > 0 ? ",\n" : "");
    const TreeIndex tree(model.schema(), *trees[at]);
    WriteTreeJson({tree, most_depth, model.has_gate() ? &model.gate() : nullptr}, sink);
  }
  sink("]\n}\n");
}

}  // namespace hornbeam
