#include "core/net/compiled_network.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "core/net/perceptron.h"
#include "core/table/table.h"

namespace hornbeam {
namespace {

std::vector<size_t> Widths(const v1::Network& network) {
  std::vector<size_t> widths;
  for (const v1::Layer& layer : network.layers()) widths.push_back(layer.bias_size());
  return widths;
}

}  // namespace

CompiledNetwork::CompiledNetwork(const v1::Schema& schema, const v1::Network& network)
    : encoder_(network),
      shape_(encoder_, Widths(network), network.activation()),
      parameters_(shape_.Import(network)),
      perceptron_(network.perceptron()),
      classes_(ClassCount(schema)),
      target_center_(network.target_center()),
      target_scale_(network.target_scale()) {}

void CompiledNetwork::WriteSums(const float* outputs, std::span<double> sums) const {
  // Of two classes, the first has no output of its own.
  sums[0] = 0;
  std::copy_n(outputs, shape_.outputs(), sums.last(shape_.outputs()).begin());
}

void CompiledNetwork::Interpret(const float* outputs, std::span<double> prediction) const {
  if (classes_ == 0) {
    prediction[0] = std::clamp(target_center_ + target_scale_ * outputs[0], -DBL_MAX, DBL_MAX);
  } else if (classes_ == 1) {
    prediction[0] = 1;
  } else if (perceptron_) {
    std::ranges::fill(prediction, 0);
    prediction[PerceptronClass({outputs, shape_.outputs()})] = 1;
  } else {
    WriteSums(outputs, prediction);
    const double largest = std::ranges::max(prediction);
    double total = 0;
    for (double& value : prediction) total += value = std::exp(value - largest);
    for (double& value : prediction) value /= total;
  }
}

}  // namespace hornbeam
