// Predicts with a model of any kind.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/table/column.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Thread-safe. Keeps no reference to the model, which must have passed ValidateModel.
class Predictor {
 public:
  explicit Predictor(const v1::Model& model);
  ~Predictor();

  // 0 for regression.
  int classes() const { return classes_; }
  // How many numbers a row's prediction has.
  int width() const { return classes_ > 0 ? classes_ : 1; }

  // Row by row, a probability per class (see PredictedClass in scores.h) or one value. `features`
  // are in the schema's order. A row's prediction does not depend on the rows around it. Large
  // batches use the thread pool.
  std::vector<double> Predict(std::span<const Column> features) const;
  // The same without a forest's calibration: its trees' mean vote. The predicted class is the same.
  std::vector<double> PredictUncalibrated(std::span<const Column> features) const;
  // Quicker again, for when only the predicted class or value will be read.
  std::vector<double> PredictLeaders(std::span<const Column> features) const;
  // Requires a perceptron. Row by row, its sum for each class.
  std::vector<double> Score(std::span<const Column> features) const;

 private:
  struct Parts;
  int classes_;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace hornbeam
