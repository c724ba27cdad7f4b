#include "client/onnx/export.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "client/onnx/columns.h"
#include "client/onnx/network.h"
#include "client/onnx/trees.h"
#include "core/model/options.h"
#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// From ONNX 1.16. Version 3 of the ML operations is the first whose thresholds may be doubles.
constexpr int kIrVersion = 10, kOpset = 21, kMlOpset = 3;
constexpr char kPrediction[] = "prediction", kProbabilities[] = "probabilities";

// Inputs, outputs and inner values share one set of names, so a column that has an output's name
// gets an underscore after it.
std::vector<std::string> InputNames(const v1::Schema& schema) {
  std::set<std::string> columns, taken = {"", kPrediction, kProbabilities};
  for (const v1::ColumnSpec& spec : schema.features()) columns.insert(spec.name());
  std::vector<std::string> names;
  for (const v1::ColumnSpec& spec : schema.features()) {
    std::string name = spec.name();
    while (taken.contains(name) || (name != spec.name() && columns.contains(name))) name += '_';
    taken.insert(names.emplace_back(name));
  }
  return names;
}

std::string UnusedPrefix(const std::vector<std::string>& names) {
  std::string prefix = "_v";
  const auto clashes = [&](const std::string& name) { return name.starts_with(prefix); };
  while (std::ranges::any_of(names, clashes)) prefix += 'v';
  return prefix;
}

std::string Meaning(const v1::ColumnSpec& spec) {
  switch (spec.type()) {
    case v1::COLUMN_TYPE_CATEGORY:
      return "a category; the empty string is missing";
    case v1::COLUMN_TYPE_INTEGER:
      return "a whole number; -2^63 is missing";
    case v1::COLUMN_TYPE_TIMESTAMP:
      return absl::StrCat("ticks since 1970-01-01 UTC, ", spec.ticks_per_second(),
                          " a second; -2^63 is missing");
    default:
      return "a number; NaN is missing";
  }
}

Value AddVotes(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  if (!model.has_network()) return AddTreeVotes(graph, model, columns);
  Value of_network = AddNetwork(graph, model, columns);
  if (model.trees().empty()) return of_network;
  return graph.Op(
      "Where", {AddGate(graph, model, columns), AddTreeVotes(graph, model, columns), of_network});
}

Value Calibrated(Graph& graph, const v1::Calibration& calibration, const Value& votes) {
  const Value smoothed = graph.Op("Add", {votes, graph.Number(calibration.smoothing())});
  const Value raised = graph.Op("Pow", {smoothed, graph.Number(calibration.power())});
  return graph.Op("Div", {raised, graph.Op("ReduceSum", {raised, graph.Integer(1)})});
}

void AddOutputs(const v1::Model& model, const Value& votes, Graph& graph, onnx::ModelProto& file) {
  const auto& levels = model.schema().target().levels();
  if (levels.empty()) {
    graph.AddOutput(kPrediction, ElementType<double>(), {}, graph.Flat(votes));
    file.mutable_graph()->mutable_output(0)->set_doc_string("each row's value");
    return;
  }
  const std::vector<std::string> labels(levels.begin(), levels.end());
  graph.AddOutput(kPrediction, ElementType<std::string>(), {},
                  graph.Op("Gather", {graph.Constant(labels), graph.Largest(votes)}));
  graph.AddOutput(kProbabilities, ElementType<double>(), {levels.size()},
                  model.has_calibration() ? Calibrated(graph, model.calibration(), votes) : votes);
  file.mutable_graph()->mutable_output(0)->set_doc_string("each row's label");
  file.mutable_graph()->mutable_output(1)->set_doc_string(
      "a column for each class, in the order of the metadata entry `classes`");
  onnx::StringStringEntryProto& entry = *file.add_metadata_props();
  entry.set_key("classes");
  entry.set_value(nlohmann::json(labels).dump());
}

std::vector<OnnxFile::Port> Ports(
    const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& values) {
  std::vector<OnnxFile::Port> ports;
  for (const onnx::ValueInfoProto& value : values) {
    const auto& type = onnx::TensorProto::DataType_Name(value.type().tensor_type().elem_type());
    ports.push_back({value.name(), absl::AsciiStrToLower(type), value.doc_string()});
  }
  return ports;
}

absl::Status TooLarge() {
  return absl::OutOfRangeError(
      "the model is too large for an ONNX file, which holds 2 GiB; train it with fewer --trees or "
      "a larger --min-samples-leaf");
}

}  // namespace

absl::StatusOr<OnnxFile> ExportOnnx(const v1::Model& model) {
  int64_t leaves = 0;
  for (const v1::Tree& tree : model.trees()) leaves += tree.rows_size();
  if (leaves > kMostExportedLeaves) return TooLarge();

  onnx::ModelProto file;
  file.set_ir_version(kIrVersion);
  file.set_producer_name("hornbeam");
  file.add_opset_import()->set_version(kOpset);
  onnx::OperatorSetIdProto& ml = *file.add_opset_import();
  ml.set_domain("ai.onnx.ml");
  ml.set_version(kMlOpset);
  file.mutable_graph()->set_name(ModelName(model.options().model()));

  const std::vector<std::string> names = InputNames(model.schema());
  Graph graph(*file.mutable_graph(), UnusedPrefix(names));
  std::vector<Value> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    columns.push_back(AddColumn(graph, model.schema().features(i), names[i]));
    file.mutable_graph()->mutable_input(i)->set_doc_string(Meaning(model.schema().features(i)));
  }
  AddOutputs(model, AddVotes(graph, model, columns), graph, file);

  if (file.ByteSizeLong() > std::numeric_limits<int32_t>::max()) return TooLarge();
  return OnnxFile{file.SerializeAsString(), Ports(file.graph().input()),
                  Ports(file.graph().output())};
}

}  // namespace hornbeam
