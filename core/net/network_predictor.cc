#include "core/net/network_predictor.h"

#include <algorithm>
#include <cmath>

#include "core/net/compiled_network.h"
#include "core/net/layers.h"
#include "core/net/network_options.h"
#include "core/table/table.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Rows go through the layers this many at a time, and a thread takes on this many.
constexpr size_t kPassRows = 96;
constexpr size_t kTaskRows = 16 * kPassRows;

bool AllFinite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

absl::Status ValidateLayers(const v1::Network& network, int classes) {
  const int layers = network.layers_size();
  if (layers < 1 || layers > (network.perceptron() ? 1 : kMaxHiddenLayers + 1)) {
    return BadInput("the network has ", layers, " layers");
  }
  const Encoder encoder(network);
  size_t inputs = encoder.dense_inputs() + encoder.indicators();
  for (int i = 0; i < layers; ++i) {
    const v1::Layer& layer = network.layers(i);
    const size_t width = layer.bias_size();
    const bool width_suits =
        i + 1 == layers ? width == OutputCount(classes) : width >= 1 && width <= kMaxLayerWidth;
    if (!width_suits || layer.weights().size() != inputs * width) {
      return BadInput("layer ", i + 1, " of the network has the wrong size");
    }
    if (!AllFinite(layer.weights()) || !AllFinite(layer.bias())) {
      return BadInput("layer ", i + 1, " of the network has a weight that is not finite");
    }
    inputs = width;
  }
  return absl::OkStatus();
}

// Calls `finish` with each row's sums in the last layer and its part of `predictions`.
template <typename Finish>
void PassRows(const CompiledNetwork& network, std::span<const Column> features,
              std::span<double> predictions, Finish finish) {
  const size_t size = network.prediction_size();
  const size_t rows = predictions.size() / size;
  ParallelFor((rows + kTaskRows - 1) / kTaskRows, [&](size_t task) {
    const size_t end = std::min((task + 1) * kTaskRows, rows);
    const size_t capacity = std::min(rows, kPassRows);
    MatrixBuffer buffer(capacity, network.encoder().record_size());
    Layers layers(network.shape(), capacity, Layers::Use::kPrediction);
    for (size_t first = task * kTaskRows; first < end; first += capacity) {
      const Matrix records = buffer.Top(std::min(capacity, end - first));
      network.encoder().EncodeRows(features, first, records);
      const Matrix outputs = layers.Forward(network.parameters(), records);
      for (size_t row = 0; row < outputs.rows; ++row) {
        finish(outputs.row(row), predictions.subspan((first + row) * size, size));
      }
    }
  });
}

}  // namespace

absl::Status ValidateNetwork(const v1::Schema& schema, const v1::Network& network) {
  HB_RETURN_IF_ERROR(ValidateEncoding(schema, network));
  HB_RETURN_IF_ERROR(ValidateLayers(network, ClassCount(schema)));
  if (network.perceptron() && ClassCount(schema) == 0) {
    return BadInput("the perceptron has no classes");
  }
  if (!v1::Activation_IsValid(network.activation()) ||
      (network.layers_size() > 1 && network.activation() == v1::ACTIVATION_UNSPECIFIED)) {
    return BadInput("the network's activation is unknown");
  }
  const v1::TrainingHistory& history = network.history();
  if (history.kept_epoch() < std::min(history.epochs_size(), 1) ||
      history.kept_epoch() > history.epochs_size()) {
    return BadInput("the network's history lacks the epoch that was kept");
  }
  return absl::OkStatus();
}

NetworkPredictor::NetworkPredictor(const v1::Schema& schema, const v1::Network& network)
    : compiled_(std::make_unique<CompiledNetwork>(schema, network)) {}

NetworkPredictor::~NetworkPredictor() = default;

void NetworkPredictor::Predict(std::span<const Column> features,
                               std::span<double> predictions) const {
  PassRows(*compiled_, features, predictions, [&](const float* outputs, std::span<double> row) {
    compiled_->Interpret(outputs, row);
  });
}

void NetworkPredictor::Score(std::span<const Column> features, std::span<double> scores) const {
  PassRows(*compiled_, features, scores, [&](const float* outputs, std::span<double> row) {
    compiled_->WriteSums(outputs, row);
  });
}

}  // namespace hornbeam
