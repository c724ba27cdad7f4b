#include "client/cli/decision.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/flags.h"
#include "core/table/table.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

absl::StatusOr<int> FindLabel(const v1::ColumnSpec& target, const std::string& label) {
  const auto exact = std::ranges::find(target.levels(), label);
  if (exact != target.levels().end()) return exact - target.levels().begin();
  const absl::StatusOr<Column> code = ParseValue(target, label);
  if (code.ok() && code->number(0) < target.levels_size()) return code->integer(0);
  constexpr int kLabelsNamed = 10;
  std::vector<std::string> labels;
  for (int i = 0; i < std::min(target.levels_size(), kLabelsNamed); ++i) {
    labels.push_back(Quoted(target.levels(i)));
  }
  return BadInput("--positive ", Quoted(label),
                  " is not one of the model's labels: ", absl::StrJoin(labels, ", "),
                  target.levels_size() > kLabelsNamed ? ", ..." : "");
}

}  // namespace

void AddDecisionFlags(CLI::App& command, DecisionFlags& flags) {
  command
      .add_option_function<std::string>(
          "--positive", [&](const std::string& label) { flags.positive = label; },
          "The class to look for (of two: yes, true or 1, or else the rarer)")
      ->type_name("LABEL");
  AddNumber(command, "--threshold", "Predict that class when its probability is at least this",
            [&](double probability) { flags.threshold = probability; })
      ->type_name("P");
}

absl::StatusOr<DecisionRule> ResolveDecision(const DecisionFlags& flags, const v1::Model& model) {
  const int classes = ClassCount(model.schema());
  if (classes < 2 && (flags.positive || flags.threshold)) {
    return BadInput(flags.threshold ? "--threshold" : "--positive", " does not apply to a model ",
                    classes == 0 ? "that predicts a number" : "with one class");
  }
  if (flags.threshold && (*flags.threshold < 0 || *flags.threshold > 1)) {
    return BadInput("--threshold must be from 0 to 1, not ", *flags.threshold);
  }
  if (flags.threshold && model.network().perceptron()) {
    return BadInput("--threshold does not apply to a perceptron, which gives no probabilities");
  }
  DecisionRule rule{.positive = DefaultPositive(model), .threshold = flags.threshold};
  if (flags.positive) {
    HB_ASSIGN_OR_RETURN(rule.positive, FindLabel(model.schema().target(), *flags.positive));
  }
  if (rule.threshold && !rule.positive) {
    return BadInput("with ", classes, " classes, --threshold needs --positive to name one of them");
  }
  return rule;
}

std::string ThresholdText(const DecisionRule& rule, const v1::ColumnSpec& target) {
  return absl::StrCat("predicting ", Quoted(target.levels(*rule.positive)),
                      " where its probability is at least ", FormatNumber(*rule.threshold));
}

}  // namespace hornbeam
