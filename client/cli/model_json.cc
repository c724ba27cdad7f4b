#include "client/cli/model_json.h"

#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/training_output.h"
#include "client/report/layer_names.h"
#include "core/model/scores.h"
#include "core/table/table.h"
#include "core/table/value_format.h"
#include "core/tree/conditions.h"
#include "google/protobuf/util/json_util.h"

namespace hornbeam {
namespace {

// Null if the message holds what JSON cannot.
Json MessageJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  options.unquote_int64_if_possible = true;
  std::string text;
  const bool printed = google::protobuf::util::MessageToJsonString(message, &text, options).ok();
  return printed ? Json::parse(text) : Json();
}

// JSON has no infinity, so that is text, as timestamps are.
Json ThresholdJson(const TreeIndex& tree, uint32_t node) {
  const v1::ColumnSpec& spec = tree.spec(node);
  if (spec.type() == v1::COLUMN_TYPE_INTEGER) return tree.integer_threshold(node);
  if (spec.type() == v1::COLUMN_TYPE_TIMESTAMP) {
    return FormatInteger(spec, tree.integer_threshold(node));
  }
  const double threshold = tree.threshold(node);
  return std::isfinite(threshold) ? Json(threshold) : Json(FormatNumber(threshold));
}

void AddSplit(const TreeIndex& tree, uint32_t node, Json& json) {
  const std::span<const uint32_t> children = tree.children(node);
  json["column"] = tree.spec(node).name();
  json["children"] = std::vector(children.begin(), children.end());
  json["missing_child"] = children[tree.missing_branch(node)];
  if (tree.spec(node).type() != v1::COLUMN_TYPE_CATEGORY) {
    json["threshold"] = ThresholdJson(tree, node);
    return;
  }
  json["other_child"] = children[tree.larger_branch(node)];
  for (uint32_t branch = 0; branch < children.size(); ++branch) {
    Json levels = Json::array();
    for (const uint32_t level : tree.levels(node, branch)) {
      levels.push_back(tree.spec(node).levels(level));
    }
    json["levels"].push_back(std::move(levels));
  }
}

void WriteTree(const TreeView& view, TextSink sink) {
  const TreeIndex& tree = view.tree;
  sink(absl::StrCat("{\"leaves\":", tree.leaf_count(), ",\"depth\":", tree.height(),
                    ",\"nodes\":["));
  for (uint32_t node = 0; node < tree.size(); node = view.After(node)) {
    Json json = {{"id", node}};
    if (node > 0) {
      json["parent"] = tree.parent(node);
      json["test"] = ConditionText(tree.schema(), BranchCondition(tree, node));
    }
    json.update(NodeCountsJson(tree, node));
    if (!view.IsTip(node)) {
      AddSplit(tree, node, json);
    } else if (!tree.is_leaf(node)) {
      json["leaves_not_shown"] = tree.leaves_below(node);
    }
    if (const v1::GateLeaf* leaf = view.GateAt(node)) json["gate"] = MessageJson(*leaf);
    sink(absl::StrCat(node > 0 ? ",\n" : "\n", JsonText(json)));
  }
  sink("]}");
}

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

Json NodeCountsJson(const TreeIndex& tree, uint32_t node) {
  Json json = {{"rows", tree.rows(node)}, {"weight", tree.weight(node)}};
  if (ClassCount(tree.schema()) == 0) {
    json["prediction"] = tree.mean(node);
    return json;
  }
  const std::vector<double> weights = ClassWeights(tree, node);
  json["prediction"] = OutcomeText(tree, node);
  for (const int label : Heaviest(weights, weights.size())) {
    json["counts"][tree.schema().target().levels(label)] = weights[label];
  }
  return json;
}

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
    WriteTree({tree, most_depth, model.has_gate() ? &model.gate() : nullptr}, sink);
  }
  sink("]\n}\n");
}

}  // namespace hornbeam
