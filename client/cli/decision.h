// --positive and --threshold: which class is being looked for, and how sure is sure enough.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "core/model/decision_rule.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

struct DecisionFlags {
  std::optional<std::string> positive;
  std::optional<double> threshold;
};

void AddDecisionFlags(CLI::App& command, DecisionFlags& flags);

absl::StatusOr<DecisionRule> ResolveDecision(const DecisionFlags& flags, const v1::Model& model);

// The rule in words. Requires a rule with a threshold.
std::string ThresholdText(const DecisionRule& rule, const v1::ColumnSpec& target);

}  // namespace hornbeam
