#include "client/report/tree_text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/report/figures.h"
#include "core/model/hybrid_gate.h"
#include "core/model/scores.h"
#include "core/table/table.h"
#include "core/table/value_format.h"
#include "core/tree/conditions.h"

namespace hornbeam {
namespace {

constexpr size_t kClassesShown = 5;
// Below this an outline numbers its depths, as indenting would take space with the depth's square.
constexpr uint32_t kDeepestIndent = 40;
constexpr std::string_view kOtherValuesNote =
    "\nA category that training never saw, and a missing value where no test mentions one, follow\n"
    "the branch with the most training weight.\n";

std::string TestText(const TreeIndex& tree, uint32_t node, size_t most_levels) {
  if (node == 0) return "all rows";
  return ConditionText(tree.schema(), BranchCondition(tree, node), most_levels);
}

std::string TipText(const TreeView& view, uint32_t node) {
  if (view.DefersToNetwork(node)) return "the MLP decides";
  if (view.tree.is_leaf(node)) return OutcomeText(view.tree, node);
  return absl::StrCat(OutcomeText(view.tree, node), " [", Count(view.tree.leaves_below(node)),
                      " leaves not shown]");
}

std::string Indent(const TreeIndex& tree, uint32_t node, std::vector<bool>& last_at_depth) {
  const uint32_t depth = tree.depth(node);
  if (depth == 0) return "";
  last_at_depth[depth] = tree.children(tree.parent(node)).back() == node;
  if (depth > kDeepestIndent) return absl::StrCat("[depth ", depth, "] ");
  std::string indent;
  for (uint32_t level = 1; level < depth; ++level) indent += last_at_depth[level] ? "   " : "│  ";
  return indent + (last_at_depth[depth] ? "└─ " : "├─ ");
}

// For the inside of a quoted label, where Graphviz reads backslashes and HTML's entities.
std::string DotEscaped(std::string_view unsafe) {
  const std::string text = TerminalSafe(unsafe);
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' || text[i] == '"') escaped += '\\';
    escaped += text[i];
    if (text[i] == '&' && (absl::ascii_isalpha(text[i + 1]) || text[i + 1] == '#'))
      escaped += "amp;";
  }
  return escaped;
}

// A hue for each class, deeper for a purer node.
std::string DotColour(const TreeView& view, uint32_t node) {
  if (ClassCount(view.tree.schema()) == 0 || view.DefersToNetwork(node)) return "0 0 0.96";
  const std::vector<double> vote = view.tree.Vote(node);
  const int winner = WinningClass(vote);
  return absl::StrFormat("%.3f %.3f 1", std::fmod(0.58 + 0.382 * winner, 1),
                         0.35 * vote[winner] * vote[winner]);
}

}  // namespace

std::string ValueText(double value) {
  if (std::abs(value) >= 999'999.5 && std::abs(value) < 1e15) return absl::StrFormat("%.0f", value);
  return absl::StrFormat("%.6g", value);
}

std::vector<double> ClassWeights(const TreeIndex& tree, uint32_t node) {
  std::vector<double> weights;
  if (ClassCount(tree.schema()) == 0) return weights;
  for (const uint64_t units : tree.ClassUnits(node)) {
    weights.push_back(units * tree.tree().weight_unit());
  }
  return weights;
}

std::vector<int> Heaviest(std::span<const double> weights, size_t count) {
  std::vector<int> order;
  for (size_t at = 0; at < weights.size(); ++at) {
    if (weights[at] > 0) order.push_back(at);
  }
  std::ranges::stable_sort(order, std::greater(), [&](int at) { return weights[at]; });
  order.resize(std::min(order.size(), count));
  return order;
}

std::string CountsText(const v1::Schema& schema, int64_t rows,
                       std::span<const double> class_weights) {
  const double total = std::accumulate(class_weights.begin(), class_weights.end(), 0.0);
  const bool counts = total == rows && std::ranges::all_of(class_weights, [](double weight) {
                        return weight == std::floor(weight);
                      });
  const std::vector<int> classes = Heaviest(class_weights, class_weights.size());
  std::string text = Count(rows, "row");
  for (size_t i = 0; i < classes.size(); ++i) {
    if (i == kClassesShown && i + 1 < classes.size()) {
      return absl::StrCat(text, " and ", Count(classes.size() - i), " more classes");
    }
    const double weight = class_weights[classes[i]];
    absl::StrAppend(&text, i == 0 ? ": " : ", ", counts ? Count(weight) : Percent(weight / total),
                    " ", schema.target().levels(classes[i]));
  }
  return text;
}

std::string CountsText(const TreeIndex& tree, uint32_t node) {
  return CountsText(tree.schema(), tree.rows(node), ClassWeights(tree, node));
}

std::string OutcomeText(const TreeIndex& tree, uint32_t node) {
  if (ClassCount(tree.schema()) == 0) return ValueText(tree.mean(node));
  return tree.schema().target().levels(WinningClass(tree.Vote(node)));
}

std::string EvidenceText(const v1::Schema& schema, const v1::GateLeaf& leaf) {
  const std::string rows = Count(leaf.validation_rows(), "validation row");
  if (leaf.validation_rows() < kFewestGateRows) return rows + ", too few to prove a rule";
  const v1::Metric metric = MetricOrDefault(v1::METRIC_UNSPECIFIED, ClassCount(schema));
  return absl::StrCat("on ", rows, ", ", MetricName(metric), " ",
                      ScoreText(metric, leaf.tree_score()), " against the MLP's ",
                      ScoreText(metric, leaf.network_score()));
}

bool TreeView::DefersToNetwork(uint32_t node) const {
  if (gate == nullptr) return false;
  const auto first = gate->leaves().begin() + tree.leaves_before(node);
  return std::ranges::none_of(first, first + tree.leaves_below(node), &v1::GateLeaf::decides);
}

void WriteOutline(const TreeView& view, TextSink sink) {
  const TreeIndex& tree = view.tree;
  std::vector<bool> last_at_depth(tree.height() + 1);
  for (uint32_t node = 0; node < tree.size(); node = view.After(node)) {
    const std::string line = absl::StrCat(TestText(tree, node, kAllLevels),
                                          view.IsTip(node) ? " -> " + TipText(view, node) : "",
                                          "  (", CountsText(tree, node), ")");
    sink(absl::StrCat(Indent(tree, node, last_at_depth), TerminalSafe(line), "\n"));
  }
  if (tree.size() > 1) sink(kOtherValuesNote);
}

void WriteRules(const TreeView& view, TextSink sink) {
  const TreeIndex& tree = view.tree;
  const v1::Schema& schema = tree.schema();
  bool defers = false, written = false;
  ForEachRule(tree, view.most_depth, [&](uint32_t node, std::span<const Condition> conditions) {
    defers |= view.DefersToNetwork(node);
    if (view.DefersToNetwork(node)) return;
    std::string line = absl::StrCat(
        conditions.empty() ? "always "
                           : absl::StrCat("if ", RuleText(schema, conditions), " then "),
        schema.target().name(), " = ", TipText(view, node), "  (support ",
        Count(tree.rows(node), "row"), ", ", Percent(1.0 * tree.rows(node) / tree.rows(0)));
    if (ClassCount(schema) > 0) {
      absl::StrAppend(&line, "; confidence ", Percent(std::ranges::max(tree.Vote(node))));
    }
    if (const v1::GateLeaf* leaf = view.GateAt(node)) {
      absl::StrAppend(&line, "; ", EvidenceText(schema, *leaf));
    }
    sink(TerminalSafe(line) + ")\n");
    written = true;
  });
  if (defers) sink(written ? "otherwise the MLP decides\n" : "the MLP decides every row\n");
  if (written && tree.size() > 1) sink(kOtherValuesNote);
}

void WriteDot(const TreeView& view, TextSink sink) {
  const TreeIndex& tree = view.tree;
  sink(
      "digraph tree {\n"
      "  node [shape=box, style=\"rounded,filled\", color=gray60, fontname=Helvetica];\n"
      "  edge [color=gray50, fontname=Helvetica, fontsize=11];\n");
  for (uint32_t node = 0; node < tree.size(); node = view.After(node)) {
    const std::string title =
        view.IsTip(node) ? TipText(view, node) : absl::StrCat(tree.spec(node).name(), "?");
    sink(absl::StrCat("  n", node, " [label=\"", DotEscaped(title), "\\n",
                      DotEscaped(CountsText(tree, node)), "\", fillcolor=\"", DotColour(view, node),
                      "\"];\n"));
    if (node == 0) continue;
    sink(absl::StrCat("  n", tree.parent(node), " -> n", node, " [label=\" ",
                      DotEscaped(TestText(tree, node, kLevelsShown)), " \"];\n"));
  }
  sink("}\n");
}

}  // namespace hornbeam
