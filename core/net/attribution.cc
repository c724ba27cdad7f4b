// Integrated gradients give input i the share (x[i] - m[i]) * the mean of dF/dx[i] on the line from
// the mean row m to the row x. The first layer is linear, so that line is also one between the two
// rows' first sums, and only the gradient by those sums has to be integrated.
//
// The line is cut into segments. On each, a unit's slope is its rise over its run rather than its
// derivative at one point, so a ReLU's kink is not missed and the shares add up to F(x) - F(m).
#include "core/net/attribution.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/net/compiled_network.h"
#include "core/net/kernels.h"
#include "core/net/layers.h"
#include "core/util/headroom.h"

namespace hornbeam {
namespace {

constexpr size_t kSegments = 47;
// Over a shorter run, the rise would be mostly rounding.
constexpr float kShortestRun = 1e-3;

// Each layer's sums and activations, with a row for each of some points.
struct Walk {
  Walk(const Shape& shape, size_t points) : points(points) {
    for (size_t layer = 0; layer < shape.layers(); ++layer) {
      sums.emplace_back(points, shape.width(layer));
    }
  }
  Matrix Sums(size_t layer) { return sums[layer].Top(points); }
  Matrix Activations(size_t layer) { return activations[layer].Top(points); }

  // Carries the first layer's sums through the rest.
  void Finish(const CompiledNetwork& network) {
    const Shape& shape = network.shape();
    for (size_t layer = 1; layer < shape.layers(); ++layer) {
      activations.push_back(sums[layer - 1]);
      Activate(shape.activation(), Activations(layer - 1));
      MultiplyInOrder(
          StartLayer(shape, network.parameters(), layer, Activations(layer - 1), Sums(layer)));
    }
  }

  size_t points;
  std::vector<MatrixBuffer> sums;
  std::vector<MatrixBuffer> activations;
};

// Returns the row's record, and writes the first layer's sums for it.
MatrixBuffer Enter(const CompiledNetwork& network, std::span<const Column> features, size_t row,
                   Matrix sums) {
  MatrixBuffer record(1, network.encoder().record_size());
  network.encoder().EncodeRows(features, row, record.Top(1));
  MultiplyInOrder(StartLayer(network.shape(), network.parameters(), 0, record.Top(1), sums));
  return record;
}

// The quantity that is explained, and its derivatives by the last layer's sums.
struct Explained {
  double value = 0;
  std::vector<double> slopes;
};

Explained Explain(const CompiledNetwork& network, const float* outputs, int label) {
  const size_t count = network.shape().outputs();
  Explained explained{.slopes = std::vector<double>(count)};
  if (network.perceptron()) {
    const size_t unit = count == 1 ? 0 : label;
    explained.slopes[unit] = network.classes() == 2 && label == 0 ? -1 : 1;
    explained.value = explained.slopes[unit] * outputs[unit];
    return explained;
  }
  std::vector<double> prediction(network.prediction_size());
  network.Interpret(outputs, prediction);
  explained.value = prediction[label];
  for (size_t k = 0; k < count; ++k) {
    const size_t of_class = prediction.size() - count + k;
    // For regression, in units of the target's scale, which a float may not hold.
    explained.slopes[k] =
        network.classes() == 0 ? 1 : explained.value * ((of_class == label) - prediction[of_class]);
  }
  return explained;
}

// Writes for each segment the mean of its ends' slopes, corrected along the segment so that slopes
// times runs is exactly the rise.
void OutputSlopes(std::span<const Explained> ends, ConstMatrix outputs, bool linear, Matrix out) {
  for (size_t segment = 0; segment < out.rows; ++segment) {
    const Explained &from = ends[segment], &to = ends[segment + 1];
    const auto run = [&](size_t k) {
      return double{outputs.row(segment + 1)[k]} - outputs.row(segment)[k];
    };
    double unexplained = to.value - from.value, length = 0;
    for (size_t k = 0; k < out.columns; ++k) {
      unexplained -= (from.slopes[k] + to.slopes[k]) / 2 * run(k);
      length += run(k) * run(k);
    }
    const double correction = linear || length < 1e-12 ? 0 : unexplained / length;
    for (size_t k = 0; k < out.columns; ++k) {
      const double slope = (from.slopes[k] + to.slopes[k]) / 2 + correction * run(k);
      out.row(segment)[k] = std::abs(slope) < 1e-20 ? 0 : slope;
    }
  }
}

// Multiplies each segment's `slopes` by those of a hidden layer's units on it.
void ApplyUnitSlopes(v1::Activation activation, ConstMatrix sums, ConstMatrix values,
                     Matrix slopes) {
  for (size_t segment = 0; segment < slopes.rows; ++segment) {
    for (size_t unit = 0; unit < slopes.columns; ++unit) {
      const float run = sums.row(segment + 1)[unit] - sums.row(segment)[unit];
      const float from = values.row(segment)[unit], to = values.row(segment + 1)[unit];
      const float middle = (from + to) / 2;
      float& slope = slopes.row(segment)[unit];
      if (activation == v1::ACTIVATION_RELU) {
        slope *= run != 0 ? (to - from) / run : from > 0;
      } else if (std::abs(run) >= kShortestRun) {
        slope *= (to - from) / run;
      } else {
        slope *= (activation == v1::ACTIVATION_TANH ? 1 : middle) - middle * middle;
      }
    }
  }
}

// The mean over the walk's segments of the slopes by the first layer's sums.
MatrixBuffer MeanFirstSlopes(const CompiledNetwork& network, Walk& walk,
                             std::span<const Explained> ends) {
  const Shape& shape = network.shape();
  MatrixBuffer slopes(kSegments, shape.outputs());
  OutputSlopes(ends, walk.Sums(shape.layers() - 1), network.perceptron() || network.classes() == 0,
               slopes.Top(kSegments));
  for (size_t layer = shape.layers() - 1; layer > 0; --layer) {
    MatrixBuffer earlier(kSegments, shape.width(layer - 1));
    MultiplyInOrder({.left = slopes.Top(kSegments),
                     .right = shape.Weights(network.parameters(), layer),
                     .out = earlier.Top(kSegments),
                     .transposed = Transposed::kRight});
    ApplyUnitSlopes(shape.activation(), walk.Sums(layer - 1), walk.Activations(layer - 1),
                    earlier.Top(kSegments));
    slopes = std::move(earlier);
  }
  MatrixBuffer mean(1, shape.width(0));
  SumRows(slopes.Top(kSegments), false, mean.Top(1).data);
  for (float& slope : std::span(mean.Top(1).data, shape.width(0))) slope /= kSegments;
  return mean;
}

// Shares out what rounding to floats has lost, by the size of each contribution.
void Reconcile(double total, std::span<double> contributions) {
  double rest = total, size = 0;
  for (const double contribution : contributions) {
    rest -= contribution;
    size += std::abs(contribution);
  }
  if (size == 0) return;
  for (double& contribution : contributions) {
    contribution += rest * (std::abs(contribution) / size);
  }
}

std::vector<double> ToDoubles(ConstMatrix row) { return {row.data, row.data + row.columns}; }

}  // namespace

std::vector<NetworkInput> NetworkInputs(const v1::Schema& schema, const v1::Network& network) {
  const Encoder encoder(network);
  std::vector<NetworkInput> inputs(encoder.dense_inputs() + encoder.indicators());
  for (int column = 0; column < schema.features_size(); ++column) {
    const v1::ColumnSpec& spec = schema.features(column);
    const Encoder::Feature& feature = encoder.features()[column];
    const NetworkInput missing{column, absl::StrCat(spec.name(), " is missing")};
    if (feature.encoding.has_number()) {
      inputs[feature.slot] = {column, spec.name()};
      if (feature.flag_slot > 0) inputs[feature.flag_slot] = missing;
      continue;
    }
    const v1::CategoryEncoding& category = feature.encoding.category();
    const auto group = std::span(inputs).subspan(encoder.dense_inputs() + feature.first_indicator,
                                                 category.share_size());
    std::ranges::fill(group, missing);
    for (int level = 0; level < spec.levels_size(); ++level) {
      const uint32_t indicator = category.level_indicator(level);
      if (indicator == category.unseen_indicator()) continue;
      group[indicator].name = absl::StrCat(spec.name(), " = ", spec.levels(level));
    }
    // Other levels lead to the unseen indicator besides the one that it is named for.
    const uint32_t owner = category.commonest_level();
    if (!category.has_commonest_level() || owner < spec.levels().size()) {
      group[category.unseen_indicator()].name = absl::StrCat(
          spec.name(), " = ", category.has_commonest_level() ? spec.levels(owner) : "(rare)");
    }
  }
  return inputs;
}

// The mean training row.
struct NetworkExplainer::Baseline {
  explicit Baseline(const CompiledNetwork& network);

  std::vector<float> dense_inputs;
  // For each category column, the mean of its indicators' rows.
  MatrixBuffer category_rows;
  MatrixBuffer first_sums;
};

NetworkExplainer::Baseline::Baseline(const CompiledNetwork& network)
    : dense_inputs(network.shape().dense_inputs()),
      category_rows(network.shape().categories(), network.shape().width(0)),
      first_sums(1, network.shape().width(0)) {
  const Shape& shape = network.shape();
  const Matrix rows = category_rows.Top(shape.categories());
  for (const Encoder::Feature& feature : network.encoder().features()) {
    if (feature.encoding.has_number()) {
      const v1::NumberEncoding& number = feature.encoding.number();
      dense_inputs[feature.slot] = number.mean();
      if (feature.flag_slot > 0) dense_inputs[feature.flag_slot] = number.missing_share();
      continue;
    }
    const std::span<const float> shares = feature.encoding.category().share();
    MultiplyInOrder({.left = {shares.data(), 1, shares.size(), 0},
                     .right = shape.IndicatorWeights(network.parameters())
                                  .Rows(feature.first_indicator, shares.size()),
                     .out = rows.Rows(feature.slot - shape.dense_inputs(), 1)});
  }
  MultiplyInOrder({.left = {dense_inputs.data(), 1, dense_inputs.size(), 0},
                   .right = shape.Weights(network.parameters(), 0),
                   .out = first_sums.Top(1),
                   .bias = shape.Bias(network.parameters(), 0)});
  SumRows(rows, true, first_sums.Top(1).data);
}

NetworkExplainer::NetworkExplainer(const v1::Schema& schema, const v1::Network& network)
    : compiled_(std::make_unique<CompiledNetwork>(schema, network)),
      baseline_(std::make_unique<Baseline>(*compiled_)) {}

NetworkExplainer::~NetworkExplainer() = default;

Attribution NetworkExplainer::Attribute(std::span<const Column> features, size_t row,
                                        int label) const {
  const CompiledNetwork& network = *compiled_;
  const Shape& shape = network.shape();
  Walk walk(shape, kSegments + 1);
  const Matrix line = walk.Sums(0);
  const MatrixBuffer entered = Enter(network, features, row, line.Rows(kSegments, 1));
  const float *from = baseline_->first_sums.Top(1).data, *to = line.row(kSegments);
  for (size_t point = 0; point < kSegments; ++point) {
    const float along = static_cast<float>(point) / kSegments;
    for (size_t i = 0; i < line.columns; ++i) {
      line.row(point)[i] = from[i] + along * (to[i] - from[i]);
    }
  }
  walk.Finish(network);
  std::vector<Explained> ends;
  for (size_t point = 0; point <= kSegments; ++point) {
    ends.push_back(Explain(network, walk.Sums(shape.layers() - 1).row(point), label));
  }

  const MatrixBuffer slopes = MeanFirstSlopes(network, walk, ends);
  MatrixBuffer dense_slopes(1, shape.dense_inputs());
  MultiplyInOrder({.left = slopes.Top(1),
                   .right = shape.Weights(network.parameters(), 0),
                   .out = dense_slopes.Top(1),
                   .transposed = Transposed::kRight});
  const auto pull = [&, first = slopes.Top(1).data](const float* weights) {
    return std::transform_reduce(weights, weights + line.columns, first, 0.0);
  };
  const float* const record = entered.Top(1).data;
  const auto of_dense = [&](size_t slot) {
    const double change = record[slot] - baseline_->dense_inputs[slot];
    return change == 0 ? 0 : change * dense_slopes.Top(1).data[slot];
  };
  const auto of_category = [&](size_t slot) {
    const ConstMatrix means = baseline_->category_rows.Top(shape.categories());
    return pull(shape.IndicatorWeights(network.parameters()).row(static_cast<int>(record[slot]))) -
           pull(means.row(slot - shape.dense_inputs()));
  };
  Attribution attribution{ends.front().value, ends.back().value};
  Headroom headroom;
  headroom.Cover(network.target_scale());
  const double unit = network.classes() == 0 ? headroom.Shrink(network.target_scale()) : 1;
  for (const Encoder::Feature& feature : network.encoder().features()) {
    double share =
        feature.encoding.has_number() ? of_dense(feature.slot) : of_category(feature.slot);
    if (feature.flag_slot > 0) share += of_dense(feature.flag_slot);
    attribution.contributions.push_back(unit * share);
  }
  Reconcile(headroom.Shrink(attribution.prediction) - headroom.Shrink(attribution.baseline),
            attribution.contributions);
  for (double& part : attribution.contributions) part = headroom.Restore(part);
  return attribution;
}

NetworkTrace NetworkExplainer::Trace(std::span<const Column> features, size_t row) const {
  const CompiledNetwork& network = *compiled_;
  const Shape& shape = network.shape();
  Walk walk(shape, 1);
  const MatrixBuffer record = Enter(network, features, row, walk.Sums(0));
  walk.Finish(network);

  NetworkTrace trace{.inputs = ToDoubles(shape.DenseInputs(record.Top(1)))};
  trace.inputs.resize(shape.dense_inputs() + shape.indicators());
  for (const double indicator : ToDoubles(shape.Picks(record.Top(1)))) {
    trace.inputs[shape.dense_inputs() + static_cast<size_t>(indicator)] = 1;
  }
  const size_t last = shape.layers() - 1;
  for (size_t layer = 0; layer < last; ++layer) {
    trace.layers.push_back({ToDoubles(walk.Sums(layer)), ToDoubles(walk.Activations(layer))});
  }
  LayerTrace& output = trace.layers.emplace_back(ToDoubles(walk.Sums(last)));
  if (network.perceptron()) {
    for (const double sum : output.sums) output.activations.push_back(sum > 0 ? 1 : 0);
    return trace;
  }
  std::vector<double> prediction(network.prediction_size());
  network.Interpret(walk.Sums(last).data, prediction);
  output.activations.assign(prediction.end() - shape.outputs(), prediction.end());
  return trace;
}

PerceptronTerms NetworkExplainer::Terms(std::span<const Column> features, size_t row,
                                        int label) const {
  const Shape& shape = compiled_->shape();
  const float* const parameters = compiled_->parameters();
  const size_t unit = shape.outputs() == 1 ? 0 : label;
  MatrixBuffer sums(1, shape.outputs());
  const MatrixBuffer entered = Enter(*compiled_, features, row, sums.Top(1));
  const float* const record = entered.Top(1).data;

  PerceptronTerms result{.unit_class = compiled_->classes() == 2 ? 1 : label,
                         .bias = shape.Bias(parameters, 0)[unit],
                         .sum = sums.Top(1).data[unit]};
  result.fires = result.sum > 0;
  const auto add = [&](size_t input, double value, const float* weights) {
    result.terms.push_back({static_cast<int>(input), value, weights[unit], value * weights[unit]});
  };
  const ConstMatrix dense = shape.Weights(parameters, 0);
  for (const Encoder::Feature& feature : compiled_->encoder().features()) {
    if (!feature.encoding.has_number()) {
      const auto indicator = static_cast<size_t>(record[feature.slot]);
      add(dense.rows + indicator, 1, shape.IndicatorWeights(parameters).row(indicator));
      continue;
    }
    add(feature.slot, record[feature.slot], dense.row(feature.slot));
    if (feature.flag_slot > 0 && record[feature.flag_slot] != 0) {
      add(feature.flag_slot, 1, dense.row(feature.flag_slot));
    }
  }
  return result;
}

}  // namespace hornbeam
