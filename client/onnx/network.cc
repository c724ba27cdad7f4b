#include "client/onnx/network.h"

#include <numeric>

#include "client/onnx/columns.h"
#include "core/net/encoder.h"
#include "core/table/table.h"

namespace hornbeam {
namespace {

// The numbers, then their missing flags, as floats. Follows EncodeNumber step by step.
Value DenseInputs(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  std::vector<Value> numbers;
  std::vector<double> half_centers, scales, limits, means;
  std::vector<int64_t> flagged;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!model.network().features(i).has_number()) continue;
    const v1::NumberEncoding& number = model.network().features(i).number();
    if (number.missing_share() > 0) flagged.push_back(numbers.size());
    numbers.push_back(model.schema().features(i).type() == v1::COLUMN_TYPE_NUMBER
                          ? columns[i]
                          : WithMissing(graph, columns[i], graph.Cast<double>(columns[i])));
    half_centers.push_back(number.center() / 2);
    scales.push_back(number.scale());
    limits.push_back(number.limit());
    means.push_back(number.mean());
  }
  const Value values = graph.SideBySide(numbers), two = graph.Number(2);
  const Value centred =
      graph.Op("Sub", {graph.Op("Div", {values, two}), graph.Constant(half_centers)});
  const Value scaled = graph.Op("Mul", {graph.Op("Mul", {centred, graph.Constant(scales)}), two});
  const Value limit = graph.Constant(limits);
  const Value limited =
      graph.Op("Min", {graph.Op("Max", {scaled, graph.Op("Neg", {limit})}), limit});
  // An infinity in a column that was constant is NaN here too, and that column's mean is 0.
  Value inputs = graph.Cast<float>(
      graph.Op("Where", {graph.Op("IsNaN", {scaled}), graph.Constant(means), limited}));
  if (flagged.empty()) return inputs;
  return graph.SideBySide(
      {inputs, graph.Cast<float>(graph.Op("IsNaN", {graph.Columns(values, flagged)}))});
}

// For each category column, the position among all indicators of the one that it sets.
Value Indicators(Graph& graph, const v1::Model& model, const Encoder& encoder,
                 std::span<const Value> columns) {
  std::vector<Value> indicators;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Encoder::Feature& feature = encoder.features()[i];
    if (feature.encoding.has_number()) continue;
    const v1::CategoryEncoding& category = feature.encoding.category();
    const v1::ColumnSpec& spec = model.schema().features(i);
    std::vector<int64_t> by_code(UnseenCode(spec) + 1, category.unseen_indicator());
    by_code[MissingCode(spec)] = category.missing_indicator();
    for (int level = 0; level < spec.levels_size(); ++level) {
      by_code[LevelCode(level)] = category.level_indicator(level);
    }
    for (int64_t& indicator : by_code) indicator += feature.first_indicator;
    indicators.push_back(graph.Op("Gather", {graph.Constant(by_code), columns[i]}));
  }
  return graph.SideBySide(indicators);
}

// `count` of a layer's rows of weights, from `first` on.
Value Weights(Graph& graph, const v1::Layer& layer, int64_t first, int64_t count) {
  const auto begin = layer.weights().begin() + first * layer.bias_size();
  return graph.Constant(std::vector<float>(begin, begin + count * layer.bias_size()),
                        {count, layer.bias_size()});
}

Value Bias(Graph& graph, const v1::Layer& layer) {
  return graph.Constant(std::vector<float>(layer.bias().begin(), layer.bias().end()));
}

// An indicator picks out a row of weights, so none is ever made.
Value FirstSums(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  const Encoder encoder(model.network());
  const v1::Layer& layer = model.network().layers(0);
  Value sums = Bias(graph, layer);
  if (encoder.dense_inputs() > 0) {
    const Value weights = Weights(graph, layer, 0, encoder.dense_inputs());
    sums =
        graph.Op("Add", {graph.Op("MatMul", {DenseInputs(graph, model, columns), weights}), sums});
  }
  if (encoder.categories() > 0) {
    const Value weights = Weights(graph, layer, encoder.dense_inputs(), encoder.indicators());
    const Value picked = graph.Op("Gather", {weights, Indicators(graph, model, encoder, columns)});
    const Value total = graph.Op("ReduceSum", {picked, graph.Integer(1)}).With("keepdims", 0);
    sums = graph.Op("Add", {sums, total});
  }
  return sums;
}

const char* OpOf(v1::Activation activation) {
  if (activation == v1::ACTIVATION_SIGMOID) return "Sigmoid";
  return activation == v1::ACTIVATION_TANH ? "Tanh" : "Relu";
}

}  // namespace

Value AddNetwork(Graph& graph, const v1::Model& model, std::span<const Value> columns) {
  const v1::Network& network = model.network();
  Value sums = FirstSums(graph, model, columns);
  for (int i = 1; i < network.layers_size(); ++i) {
    const v1::Layer& layer = network.layers(i);
    sums = graph.Op(
        "Gemm", {graph.Op(OpOf(network.activation()), {sums}),
                 Weights(graph, layer, 0, network.layers(i - 1).bias_size()), Bias(graph, layer)});
  }
  Value outputs = graph.Cast<double>(sums);
  const int classes = ClassCount(model.schema());
  if (classes == 0) {
    return graph.Op("Add", {graph.Op("Mul", {outputs, graph.Number(network.target_scale())}),
                            graph.Number(network.target_center())});
  }
  // Of two classes, the first has no output of its own.
  if (classes == 2) outputs = graph.Op("Pad", {outputs, graph.Constant<int64_t>({0, 1, 0, 0})});
  if (!network.perceptron()) return graph.Op("Softmax", {outputs}).With("axis", 1);
  std::vector<int64_t> labels(classes);
  std::iota(labels.begin(), labels.end(), 0);
  const Value winner = graph.Op("ArgMax", {outputs}).With("axis", 1);
  return graph.Cast<double>(graph.Op("Equal", {winner, graph.Constant(labels)}));
}

}  // namespace hornbeam
