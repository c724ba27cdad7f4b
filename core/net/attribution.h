// Why a network predicted what it did for one row.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/table/column.h"
#include "hornbeam/v1/network.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// One input of the first layer.
struct NetworkInput {
  // The feature that it comes from.
  int column = 0;
  // "age", "age is missing", "city = Oslo" or "city = (rare)". Users' text, not escaped.
  std::string name;
};

// In the order of the first layer's rows of weights.
std::vector<NetworkInput> NetworkInputs(const v1::Schema& schema, const v1::Network& network);

// baseline + the sum of contributions = prediction, up to rounding.
struct Attribution {
  // The prediction for the mean of the training rows' inputs.
  double baseline = 0;
  double prediction = 0;
  // One for each feature.
  std::vector<double> contributions;
};

struct LayerTrace {
  std::vector<double> sums;
  // For the last layer: an MLP's probabilities (of the second class alone where there are two) or
  // its value in the target's units, or a perceptron's steps, 0 or 1.
  std::vector<double> activations;
};

struct NetworkTrace {
  // One for each of NetworkInputs.
  std::vector<double> inputs;
  std::vector<LayerTrace> layers;
};

// One of a perceptron's units at work: bias + the sum of the terms' products = sum.
struct PerceptronTerms {
  struct Term {
    // An index into NetworkInputs.
    int input = 0;
    // The input as the unit sees it. Numbers are scaled, unless training saw only 0 and 1.
    double value = 0;
    double weight = 0;
    double product = 0;
  };
  // The class that the unit fires for. With two classes, always the second.
  int unit_class = 0;
  // By column. Indicators that are off are left out.
  std::vector<Term> terms;
  double bias = 0;
  double sum = 0;
  // The step: whether the sum is above zero.
  bool fires = false;
};

class CompiledNetwork;

// Thread-safe. Keeps no reference to its arguments, which must have passed ValidateNetwork.
// `label` is a class, and 0 for regression.
class NetworkExplainer {
 public:
  NetworkExplainer(const v1::Schema& schema, const v1::Network& network);
  ~NetworkExplainer();

  // Integrated gradients, from the mean training row to this one, of an MLP's value or probability
  // of `label`. For a perceptron, of the sum that speaks for `label`.
  Attribution Attribute(std::span<const Column> features, size_t row, int label) const;

  NetworkTrace Trace(std::span<const Column> features, size_t row) const;

  // Requires a perceptron.
  PerceptronTerms Terms(std::span<const Column> features, size_t row, int label) const;

 private:
  struct Baseline;
  std::unique_ptr<const CompiledNetwork> compiled_;
  std::unique_ptr<const Baseline> baseline_;
};

}  // namespace hornbeam
