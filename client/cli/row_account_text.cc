// AccountText, which row_account.h declares.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/row_account.h"
#include "client/cli/text_table.h"
#include "client/report/figures.h"
#include "client/report/layer_names.h"
#include "client/report/tree_text.h"
#include "core/table/table.h"
#include "core/table/value_format.h"
#include "core/tree/conditions.h"

namespace hornbeam {
namespace {

constexpr size_t kClassesShown = 5;
constexpr int kColumnsShown = 15;
constexpr int kBarWidth = 20;

bool Classifies(const RowAccount& account) { return ClassCount(account.model.schema()) > 0; }

const std::string& Label(const RowAccount& account, int label) {
  return account.model.schema().target().levels(label);
}

std::string Line(std::string_view text) { return TerminalSafe(text) + "\n"; }

std::string Value(const RowAccount& account, int column) {
  return account.values[column].value_or("(missing)");
}

std::string Headline(const RowAccount& account) {
  const Explanation& explanation = account.explanation;
  std::string text =
      absl::StrCat("Row ", account.number, ": ", account.model.schema().target().name(), " = ");
  if (!Classifies(account)) return Line(text + ValueText(explanation.explained));
  text += Label(account, explanation.predicted);
  if (account.terms) return Line(text);
  return Line(absl::StrCat(text, ", with probability ",
                           Percent(account.prediction[explanation.predicted])));
}

std::string PathText(const RowAccount& account) {
  const TreeIndex& tree = *account.tree;
  const int label = account.explanation.label;
  TextTable table("llrrl");
  const auto add_row = [&](uint32_t node, std::string test, std::string value,
                           std::string_view note) {
    const double vote = tree.Vote(node)[label];
    table.AddRow({std::move(test), std::move(value), Count(tree.rows(node)),
                  Classifies(account) ? Percent(vote) : ValueText(vote), std::string(note)});
  };
  table.AddRow(
      {"test", "this row", "training rows", Classifies(account) ? Label(account, label) : "mean"});
  add_row(0, "all rows", "", "");
  for (const RowAccount::Step& step : account.path) {
    add_row(step.node, ConditionText(tree.schema(), BranchCondition(tree, step.node), kLevelsShown),
            Value(account, step.column), ReasonText(step.reason));
  }
  return absl::StrCat(
      "\nIts path through the tree\n", table.Render("  "),
      Line(absl::StrCat("The leaf holds ", CountsText(tree, account.explanation.leaf), ".")));
}

std::string GateText(const RowAccount& account) {
  const v1::GateLeaf& gate = *account.gate();
  return absl::StrCat(gate.decides() ? "The tree decided, as this leaf proved reliable: "
                                     : "The MLP decided, as this leaf did not prove reliable: ",
                      EvidenceText(account.model.schema(), gate), ".\n");
}

std::string VoteText(const RowAccount& account) {
  const std::string trees = Count(account.tree_outcomes.size(), "tree");
  if (!Classifies(account)) {
    const auto [low, high] = std::ranges::minmax(account.tree_outcomes);
    return absl::StrCat("That is the mean of ", trees, ", which say from ", ValueText(low), " to ",
                        ValueText(high), ".\n");
  }
  TextTable table("lr");
  table.AddRow({"class", "trees", "mean vote", "probability"});
  for (const int label : Heaviest(account.prediction, kClassesShown)) {
    table.AddRow({Label(account, label), Count(std::ranges::count(account.tree_outcomes, label)),
                  Percent(account.vote[label]), Percent(account.prediction[label])});
  }
  return absl::StrCat("\nThe vote of ", trees, "\n", table.Render("  "));
}

const char* MethodText(Explanation::Method method) {
  if (method == Explanation::Method::kPath) return " (along the path)";
  return method == Explanation::Method::kTreeShap ? " (exact TreeSHAP)" : " (integrated gradients)";
}

std::string ContributionText(const RowAccount& account, size_t most_columns) {
  const Explanation& explanation = account.explanation;
  const bool classifies = Classifies(account);
  const auto figure = [&](double value) {
    return classifies ? absl::StrFormat("%.4f", value) : ValueText(value);
  };
  const auto change = [&](double value) {
    return (value < 0 ? "-" : "+") + figure(std::abs(value));
  };
  const std::string quantity = account.terms ? "sum" : classifies ? "probability" : "prediction";
  const std::vector<int> order = account.ByContribution();
  const double largest = std::abs(explanation.contributions[order.front()]);
  TextTable table("llrl");
  table.AddRow({explanation.by_network() ? "the average training row" : "with nothing known", "",
                figure(explanation.baseline)});
  size_t shown = 0;
  double rest = 0;
  for (const int column : order) {
    const double part = explanation.contributions[column];
    if (shown == most_columns || part == 0 || !std::isfinite(part / largest)) {
      rest += part;
      continue;
    }
    ++shown;
    table.AddRow(
        {account.model.schema().features(column).name(),
         Value(account, column) + (account.unseen[column] ? " (unseen in training)" : ""),
         change(part),
         std::string(std::lround(kBarWidth * (std::abs(part) / largest)), part < 0 ? '-' : '+')});
  }
  if (shown < order.size())
    table.AddRow({Count(order.size() - shown, "other column"), "", change(rest)});
  const bool calibrated = account.model.has_calibration();
  if (calibrated) {
    table.AddRow({"= the trees' mean vote", "", figure(account.vote[explanation.label])});
    table.AddRow({"calibration", "", change(explanation.calibration)});
  }
  table.AddRow({"= " + quantity, "", figure(explanation.explained)});
  return absl::StrCat(
      "\n",
      Line(absl::StrCat("What each column adds to the ", quantity,
                        classifies ? " of " + Label(account, explanation.label) : "",
                        MethodText(explanation.method))),
      table.Render("  "),
      calibrated
          ? "Calibration corrects a vote to how often such votes came true on rows that the trees\n"
            "never saw. It belongs to no column, and never changes the order of the classes.\n"
          : "");
}

std::string TermsText(const RowAccount& account) {
  const PerceptronTerms& unit = *account.terms;
  const std::vector<NetworkInput> inputs =
      NetworkInputs(account.model.schema(), account.model.network());
  TextTable table("llr");
  table.AddRow({"", "this row", "input", "x weight", "= product"});
  for (const PerceptronTerms::Term& term : unit.terms) {
    const int column = inputs[term.input].column;
    table.AddRow({inputs[term.input].name,
                  Value(account, column) + (account.unseen[column] ? " (unseen in training)" : ""),
                  ValueText(term.value), ValueText(term.weight), ValueText(term.product + 0.0)});
  }
  table.AddRow({"bias", "", "", "", ValueText(unit.bias)});
  table.AddRow({"sum", "", "", "", ValueText(unit.sum)});
  const std::string& label = Label(account, unit.unit_class);
  return absl::StrCat(
      "\n", Line("The unit for " + label), table.Render("  "),
      unit.fires ? "The sum is above zero, so the step gives 1.\n"
                 : "The sum is not above zero, so the step gives 0.\n",
      account.prediction.size() > 2 ? "Each class has a unit, and the largest sum wins.\n" : "");
}

std::string TraceText(const RowAccount& account) {
  std::string text;
  for (int at = 0; at < account.model.network().layers_size(); ++at) {
    const LayerNames names = NamesOfLayer(account.model.schema(), account.model.network(), at);
    if (at == 0) {
      TextTable inputs("lr");
      for (size_t i = 0; i < names.inputs.size(); ++i) {
        const double input = account.trace->inputs[i];
        if (input != 0) inputs.AddRow({names.inputs[i], ValueText(input)});
      }
      absl::StrAppend(&text, "\nInputs, after scaling (those not listed are 0)\n",
                      inputs.Render("  "));
    }
    const LayerTrace& layer = account.trace->layers[at];
    TextTable table("lr");
    table.AddRow({"unit", "sum", "activation"});
    for (size_t unit = 0; unit < layer.sums.size(); ++unit) {
      table.AddRow(
          {names.outputs[unit], ValueText(layer.sums[unit]), ValueText(layer.activations[unit])});
    }
    absl::StrAppend(&text, "\n", names.title, " (", names.activation, ")\n", table.Render("  "));
  }
  return text;
}

}  // namespace

std::string AccountText(const RowAccount& account, std::optional<int> most_columns) {
  std::string text = Headline(account);
  if (account.gate() != nullptr) text += GateText(account);
  if (account.tree != nullptr) text += PathText(account);
  if (!account.vote.empty()) text += VoteText(account);
  if (account.terms) text += TermsText(account);
  if (most_columns ||
      (!account.terms && (account.tree == nullptr || account.explanation.by_network()))) {
    text += ContributionText(account, most_columns.value_or(kColumnsShown));
  }
  return account.trace ? text + TraceText(account) : text;
}

}  // namespace hornbeam
