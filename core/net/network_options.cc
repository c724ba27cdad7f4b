#include "core/net/network_options.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "core/table/table.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int kMaxEpochs = 1'000'000;

absl::Status CheckLayers(const v1::NetworkOptions& options) {
  if (options.hidden_size() > kMaxHiddenLayers) {
    return BadInput("--hidden lists ", options.hidden_size(), " layers; the limit is ",
                    kMaxHiddenLayers);
  }
  int64_t weights = 0, inputs = 1;
  for (const int width : options.hidden()) {
    if (width < 1 || width > kMaxLayerWidth) {
      return BadInput("--hidden takes widths from 1 to ", kMaxLayerWidth, ", not ", width);
    }
    weights += inputs * width;
    inputs = width;
  }
  return CheckWeightCount(weights);
}

absl::Status CheckRanges(const v1::NetworkOptions& options) {
  struct Rule {
    std::string_view flag;
    bool given;
    double value;
    double low;
    double high;
    std::string_view allowed;
  };
  constexpr double kBelowOne = 0.9999999;
  const Rule rules[] = {
      {"--learning-rate", options.has_learning_rate(), options.learning_rate(), 1e-12, 1e12,
       "from 1e-12 to 1e12"},
      {"--momentum", true, options.momentum(), 0, kBelowOne, "at least 0 and below 1"},
      {"--weight-decay", true, options.weight_decay(), 0, 1000, "from 0 to 1000"},
      {"--dropout", true, options.dropout(), 0, kBelowOne, "at least 0 and below 1"},
      {"--batch-size", options.has_batch_size(), 1.0 * options.batch_size(), 1, INT32_MAX,
       "at least 1"},
      {"--epochs", options.has_epochs(), 1.0 * options.epochs(), 1, kMaxEpochs,
       "from 1 to 1000000"},
      {"--patience", true, 1.0 * options.patience(), 0, INT32_MAX, "at least 0"}};
  for (const Rule& rule : rules) {
    if (rule.given && !(rule.value >= rule.low && rule.value <= rule.high)) {
      return BadInput(rule.flag, " must be ", rule.allowed, ", not ", rule.value);
    }
  }
  if (!v1::Activation_IsValid(options.activation())) return BadInput("unknown --activation");
  if (!v1::Optimizer_IsValid(options.optimizer())) return BadInput("unknown --optimizer");
  if (!v1::Loss_IsValid(options.loss())) return BadInput("unknown --loss");
  return absl::OkStatus();
}

void FillPerceptronDefaults(int64_t rows, v1::NetworkOptions& options) {
  // From zero weights, the rate only scales them; 1 keeps a small example's arithmetic whole.
  if (!options.has_learning_rate()) options.set_learning_rate(1);
  if (!options.has_epochs()) options.set_epochs(rows < 1000 ? 1000 : 100);
}

void FillMlpDefaults(int64_t rows, bool classifies, v1::NetworkOptions& options) {
  if (options.hidden().empty()) options.mutable_hidden()->resize(2, 128);
  if (options.activation() == v1::ACTIVATION_UNSPECIFIED) {
    options.set_activation(v1::ACTIVATION_RELU);
  }
  if (options.optimizer() == v1::OPTIMIZER_UNSPECIFIED) options.set_optimizer(v1::OPTIMIZER_ADAM);
  if (options.loss() == v1::LOSS_UNSPECIFIED) {
    options.set_loss(classifies ? v1::LOSS_CROSS_ENTROPY : v1::LOSS_SQUARED_ERROR);
  }
  const bool adam = options.optimizer() == v1::OPTIMIZER_ADAM;
  if (!options.has_learning_rate()) {
    // Adam moves every weight by about the rate, so a step's effect grows with a layer's width.
    const bool wide = std::ranges::max(options.hidden()) > 512;
    options.set_learning_rate(!adam ? 0.01 : wide ? 0.001 : 0.003);
  }
  if (!options.has_momentum()) options.set_momentum(0.9);
  if (!options.has_dropout()) options.set_dropout(0);
  if (!options.has_batch_size()) {
    options.set_batch_size(std::bit_floor(std::clamp<uint64_t>(rows / 32, 32, 256)));
  }
  const int64_t steps = std::max<int64_t>(rows / options.batch_size(), 1);
  if (!options.has_epochs()) options.set_epochs(std::clamp<int64_t>(5000 / steps, 200, 500));
  if (!options.has_patience()) options.set_patience(std::clamp<int64_t>(500 / steps, 10, 40));
  // Decay acts at every step; this much forgets a weight in about a hundred epochs.
  if (!options.has_weight_decay()) {
    options.set_weight_decay(adam ? std::min<int64_t>(3000 / steps, 100) / 1000.0 : 0);
  }
}

}  // namespace

absl::Status CheckWeightCount(int64_t weights) {
  if (weights <= kMaxWeights) return absl::OkStatus();
  return BadInput("the network would need room for ", weights, " weights and the limit is ",
                  kMaxWeights, ": make --hidden smaller or --drop columns");
}

absl::Status CheckNetworkOptions(const v1::TrainOptions& options) {
  HB_RETURN_IF_ERROR(CheckLayers(options.network()));
  return CheckRanges(options.network());
}

absl::Status ResolveNetworkOptions(const v1::TableInfo& table, v1::TrainOptions& options) {
  HB_RETURN_IF_ERROR(CheckNetworkOptions(options));
  const bool classifies = ClassCount(table.schema()) > 0;
  const int64_t rows = table.rows() - table.validation_rows();
  if (options.model() == v1::MODEL_KIND_PERCEPTRON) {
    if (!classifies) {
      return BadInput("a perceptron only classifies, and the target is a quantity: train an mlp, ",
                      "or give --task classification if its values are labels");
    }
    FillPerceptronDefaults(rows, *options.mutable_network());
    return absl::OkStatus();
  }
  if (!classifies && options.network().loss() == v1::LOSS_CROSS_ENTROPY) {
    return BadInput("--loss cross-entropy does not apply to regression");
  }
  FillMlpDefaults(rows, classifies, *options.mutable_network());
  return absl::OkStatus();
}

}  // namespace hornbeam
