#include "client/cli/tree_json.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/table/table.h"
#include "core/table/value_format.h"
#include "core/tree/conditions.h"
#include "core/util/parallel.h"
#include "google/protobuf/util/json_util.h"

namespace hornbeam {
namespace {

constexpr size_t kNodesPerPiece = 512;

void AppendText(std::string_view text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return absl::StrAppend(&out, "\"", text, "\"");
  out += JsonText(text);
}

// With a point or an exponent, so that readers which tell floats from integers get a float.
void AppendFloat(double value, std::string& out) {
  if (!std::isfinite(value)) return absl::StrAppend(&out, "null");
  const size_t start = out.size();
  AppendNumber(value, out);
  if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

// JSON has no infinity, so that is text, as timestamps are.
void AppendThreshold(const TreeIndex& tree, uint32_t node, std::string& out) {
  const v1::ColumnSpec& spec = tree.spec(node);
  if (spec.type() == v1::COLUMN_TYPE_INTEGER) {
    absl::StrAppend(&out, tree.integer_threshold(node));
  } else if (spec.type() == v1::COLUMN_TYPE_TIMESTAMP) {
    AppendText(FormatInteger(spec, tree.integer_threshold(node)), out);
  } else if (std::isfinite(tree.threshold(node))) {
    AppendFloat(tree.threshold(node), out);
  } else {
    AppendText(FormatNumber(tree.threshold(node)), out);
  }
}

void AppendSplit(const TreeIndex& tree, uint32_t node, std::string& out) {
  const std::span<const uint32_t> children = tree.children(node);
  const v1::ColumnSpec& spec = tree.spec(node);
  out += R"(,"column":)";
  AppendText(spec.name(), out);
  absl::StrAppend(&out, R"(,"children":[)", absl::StrJoin(children, ","), R"(],"missing_child":)",
                  children[tree.missing_branch(node)]);
  if (spec.type() != v1::COLUMN_TYPE_CATEGORY) {
    out += R"(,"threshold":)";
    return AppendThreshold(tree, node, out);
  }
  absl::StrAppend(&out, R"(,"other_child":)", children[tree.larger_branch(node)], R"(,"levels":[)");
  for (uint32_t branch = 0; branch < children.size(); ++branch) {
    out += branch > 0 ? ",[" : "[";
    for (const uint32_t level : tree.levels(node, branch)) {
      if (out.back() != '[') out += ',';
      AppendText(spec.levels(level), out);
    }
    out += ']';
  }
  out += ']';
}

void AppendCounts(const TreeIndex& tree, uint32_t node, std::string& out) {
  absl::StrAppend(&out, R"("rows":)", tree.rows(node), R"(,"weight":)");
  AppendFloat(tree.weight(node), out);
  out += R"(,"prediction":)";
  if (ClassCount(tree.schema()) == 0) return AppendFloat(tree.mean(node), out);
  AppendText(OutcomeText(tree, node), out);
  out += R"(,"counts":{)";
  const std::vector<double> weights = ClassWeights(tree, node);
  for (const int label : Heaviest(weights, weights.size())) {
    if (out.back() != '{') out += ',';
    AppendText(tree.schema().target().levels(label), out);
    out += ':';
    AppendFloat(weights[label], out);
  }
  out += '}';
}

void AppendNode(const TreeView& view, uint32_t node, std::string& out) {
  const TreeIndex& tree = view.tree;
  absl::StrAppend(&out, node > 0 ? ",\n" : "\n", R"({"id":)", node, ",");
  if (node > 0) {
    absl::StrAppend(&out, R"("parent":)", tree.parent(node), R"(,"test":)");
    AppendText(ConditionText(tree.schema(), BranchCondition(tree, node)), out);
    out += ',';
  }
  AppendCounts(tree, node, out);
  if (!view.IsTip(node)) {
    AppendSplit(tree, node, out);
  } else if (!tree.is_leaf(node)) {
    absl::StrAppend(&out, R"(,"leaves_not_shown":)", tree.leaves_below(node));
  }
  if (const v1::GateLeaf* leaf = view.GateAt(node)) {
    absl::StrAppend(&out, R"(,"gate":)", JsonText(MessageJson(*leaf)));
  }
  out += '}';
}

}  // namespace

Json MessageJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  options.unquote_int64_if_possible = true;
  std::string text;
  const bool printed = google::protobuf::util::MessageToJsonString(message, &text, options).ok();
  return printed ? Json::parse(text) : Json();
}

Json NodeCountsJson(const TreeIndex& tree, uint32_t node) {
  std::string text = "{";
  AppendCounts(tree, node, text);
  return Json::parse(text + "}");
}

void WriteTreeJson(const TreeView& view, TextSink sink) {
  const TreeIndex& tree = view.tree;
  sink(absl::StrCat(R"({"leaves":)", tree.leaf_count(), R"(,"depth":)", tree.height(),
                    R"(,"nodes":[)"));
  std::vector<uint32_t> nodes;
  for (uint32_t node = 0; node < tree.size(); node = view.After(node)) nodes.push_back(node);
  std::vector<std::string> pieces(size_t{8} * ThreadCount());
  for (size_t first = 0; first < nodes.size(); first += pieces.size() * kNodesPerPiece) {
    ParallelFor(pieces.size(), [&](size_t piece) {
      std::string text;
      const size_t begin = first + piece * kNodesPerPiece;
      for (size_t i = begin; i < std::min(begin + kNodesPerPiece, nodes.size()); ++i) {
        AppendNode(view, nodes[i], text);
      }
      pieces[piece] = std::move(text);
    });
    for (const std::string& piece : pieces) sink(piece);
  }
  sink("]}");
}

}  // namespace hornbeam
