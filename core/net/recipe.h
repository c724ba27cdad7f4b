// All that is fixed before a network's first step, ready for use.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/net/encoder.h"
#include "core/net/schedule.h"
#include "core/net/shape.h"
#include "core/util/random.h"
#include "hornbeam/v1/network_tasks.pb.h"

namespace hornbeam {

// What a network's random draws are for.
enum class Draw { kSurvey, kWeights, kDeal, kOrder, kDropout };

template <typename... Parts>
uint64_t DrawKey(const v1::TrainOptions& options, Draw draw, Parts... parts) {
  const bool perceptron = options.model() == v1::MODEL_KIND_PERCEPTRON;
  return DeriveKey(options.seed(), perceptron ? Purpose::kPerceptron : Purpose::kNetwork, draw,
                   parts...);
}

// Immutable.
class Recipe {
 public:
  // Fails if the message does not suit the table or the network is too large.
  static absl::StatusOr<std::unique_ptr<const Recipe>> Make(const v1::TableInfo& table,
                                                            v1::NetworkRecipe message);

  const v1::NetworkRecipe& message() const { return message_; }
  const v1::NetworkOptions& options() const { return message_.options().network(); }
  bool perceptron() const { return message_.frame().perceptron(); }
  // 0 for regression. A lone class trains against a second that never occurs.
  int classes() const { return classes_; }
  const Encoder& encoder() const { return encoder_; }
  const Shape& shape() const { return shape_; }
  const Schedule& schedule() const { return schedule_; }
  // The share of the learning rate that an indicator's row gets.
  float IndicatorPace(size_t indicator) const { return indicator_paces_[indicator]; }
  // How many rows go through the layers at a time.
  size_t pass_rows() const;
  // Whether an epoch ends with a look at some rows, and the best epoch's weights are kept.
  bool evaluates() const { return perceptron() || message_.validation_rows() > 0; }

  template <typename... Parts>
  uint64_t Key(Draw draw, Parts... parts) const {
    return DrawKey(message_.options(), draw, parts...);
  }

 private:
  Recipe(v1::NetworkRecipe message, int classes);

  v1::NetworkRecipe message_;
  int classes_;
  Encoder encoder_;
  Shape shape_;
  Schedule schedule_;
  std::vector<float> indicator_paces_;
};

}  // namespace hornbeam
