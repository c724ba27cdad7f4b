// A network in training on a whole table, without a coordinator.
#pragma once

#include <memory>
#include <string>

#include "absl/log/check.h"
#include "core/net/dealer.h"
#include "core/net/network_options.h"
#include "core/net/share_trainer.h"
#include "core/net/survey.h"
#include "google/protobuf/text_format.h"

namespace hornbeam {

struct Fitting {
  // `network_options` is a v1::NetworkOptions in text form.
  Fitting(const Table& table, const std::string& network_options,
          v1::ModelKind kind = v1::MODEL_KIND_MLP) {
    v1::TrainOptions options;
    options.set_model(kind);
    CHECK(
        google::protobuf::TextFormat::ParseFromString(network_options, options.mutable_network()));
    CHECK_OK(ResolveNetworkOptions(table.info(), options));
    const RowSplit split = SplitRows(table, {}).value();
    recipe = Recipe::Make(table.info(), SurveyTable(table, options, split).value()).value();
    const Dealer dealer(*recipe, split);
    const auto group = [&](int index) {
      return absl::StatusOr<v1::NetworkGroup>(dealer.Group(index));
    };
    trainer = ShareTrainer::Load({table, group}, *recipe, recipe->schedule().Everything()).value();
    state = TrainingState::Initial(*recipe);
  }

  Fitting& Run(int64_t steps) {
    while (state.progress.steps() < steps) {
      trainer->RunSteps(steps - state.progress.steps(), [] { return false; }, state);
    }
    return *this;
  }

  v1::Network Network() const {
    v1::Network network = recipe->message().frame();
    recipe->shape().Export(state.weights.data(), network);
    return network;
  }

  std::unique_ptr<const Recipe> recipe;
  std::unique_ptr<ShareTrainer> trainer;
  TrainingState state;
};

}  // namespace hornbeam
