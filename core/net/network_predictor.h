// Fast prediction with an MLP or a perceptron.
#pragma once

#include <memory>
#include <span>

#include "absl/status/status.h"
#include "core/table/column.h"
#include "hornbeam/v1/network.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// Checks every size, index and number of a network that may have come from anywhere.
absl::Status ValidateNetwork(const v1::Schema& schema, const v1::Network& network);

class CompiledNetwork;

// Thread-safe. Keeps no reference to its arguments, which must have passed ValidateNetwork.
class NetworkPredictor {
 public:
  NetworkPredictor(const v1::Schema& schema, const v1::Network& network);
  ~NetworkPredictor();

  // Writes the prediction for each row of `features`, row by row: a probability per class, or one
  // value. A perceptron gives 1 to its class and 0 to the others. A row's prediction does not
  // depend on the rows around it. Uses the thread pool.
  void Predict(std::span<const Column> features, std::span<double> predictions) const;
  // The same with each class's sum in the last layer. Of two classes, the first has 0.
  void Score(std::span<const Column> features, std::span<double> scores) const;

 private:
  std::unique_ptr<const CompiledNetwork> compiled_;
};

}  // namespace hornbeam
