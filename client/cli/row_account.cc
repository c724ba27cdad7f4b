#include "client/cli/row_account.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/cli/tree_json.h"
#include "client/report/layer_names.h"
#include "core/model/options.h"
#include "core/table/table.h"
#include "core/table/value_format.h"
#include "core/tree/conditions.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

bool IsUnseen(const v1::ColumnSpec& spec, const Column& values, size_t row) {
  return spec.type() == v1::COLUMN_TYPE_CATEGORY && values.number(row) >= spec.levels_size();
}

std::vector<double> TreeOutcomes(const v1::Model& model, std::span<const Column> features) {
  std::vector<double> outcomes(model.trees_size());
  ParallelFor(outcomes.size(), [&](size_t i) {
    const TreeIndex tree(model.schema(), model.trees(i));
    const std::vector<double> vote = tree.Vote(tree.LeafOf(features, 0));
    outcomes[i] = ClassCount(model.schema()) > 0 ? WinningClass(vote) : vote[0];
  });
  return outcomes;
}

// `column` and `value`; the value is text for a category or a timestamp.
Json CellJson(const RowAccount& account, int column) {
  const v1::ColumnSpec& spec = account.model.schema().features(column);
  const Column& cell = account.features[column];
  Json value;
  if (cell.missing(0)) {
    value = nullptr;
  } else if (spec.type() == v1::COLUMN_TYPE_INTEGER) {
    value = cell.integer(0);
  } else if (spec.type() == v1::COLUMN_TYPE_NUMBER && std::isfinite(cell.number(0))) {
    value = cell.number(0);
  } else {
    value = *account.values[column];
  }
  Json json = {{"column", spec.name()}, {"value", value}};
  if (account.unseen[column]) json["unseen"] = true;
  return json;
}

Json ByClass(const v1::Schema& schema, std::span<const double> numbers) {
  Json json = Json::object();
  for (size_t i = 0; i < numbers.size(); ++i) json[schema.target().levels(i)] = numbers[i];
  return json;
}

void AddPath(const RowAccount& account, Json& json) {
  const TreeIndex& tree = *account.tree;
  json["path"] = Json::array();
  for (const RowAccount::Step& step : account.path) {
    Json entry = CellJson(account, step.column);
    entry["test"] = ConditionText(tree.schema(), BranchCondition(tree, step.node));
    if (step.reason != Turn::Reason::kValue) entry["note"] = ReasonText(step.reason);
    entry["node"] = step.node;
    entry["rows"] = tree.rows(step.node);
    json["path"].push_back(std::move(entry));
  }
  json["leaf"] = NodeCountsJson(tree, account.explanation.leaf);
  json["rule"] = RuleText(tree.schema(), RuleOf(tree, account.explanation.leaf));
  if (const v1::GateLeaf* gate = account.gate()) {
    json["decided_by"] = gate->decides() ? "tree" : "mlp";
    json["why"] = EvidenceText(tree.schema(), *gate);
  }
}

void AddVote(const RowAccount& account, Json& json) {
  const v1::Schema& schema = account.model.schema();
  json["vote"] = account.vote[account.explanation.label];
  if (ClassCount(schema) == 0) return;
  json["votes"] = ByClass(schema, account.vote);
  for (int label = 0; label < ClassCount(schema); ++label) {
    json["trees"][schema.target().levels(label)] = std::ranges::count(account.tree_outcomes, label);
  }
  json["calibration"] = account.explanation.calibration;
}

void AddTerms(const RowAccount& account, Json& json) {
  const PerceptronTerms& unit = *account.terms;
  const v1::Schema& schema = account.model.schema();
  const std::vector<NetworkInput> inputs = NetworkInputs(schema, account.model.network());
  json["unit"] = schema.target().levels(unit.unit_class);
  json["terms"] = Json::array();
  for (const PerceptronTerms::Term& term : unit.terms) {
    json["terms"].push_back({{"name", inputs[term.input].name},
                             {"input", term.value},
                             {"weight", term.weight},
                             {"product", term.product}});
  }
  json["bias"] = unit.bias;
  json["sum"] = unit.sum;
  json["step"] = unit.fires ? 1 : 0;
}

Json TraceJson(const RowAccount& account) {
  Json json;
  for (int at = 0; at < account.model.network().layers_size(); ++at) {
    const LayerNames names = NamesOfLayer(account.model.schema(), account.model.network(), at);
    if (at == 0) json = {{"input_names", names.inputs}, {"inputs", account.trace->inputs}};
    json["layers"].push_back({{"units", names.outputs},
                              {"activation", names.activation},
                              {"sums", account.trace->layers[at].sums},
                              {"activations", account.trace->layers[at].activations}});
  }
  return json;
}

}  // namespace

std::optional<std::string> CellText(const v1::Schema& schema, const Batch& batch, int column,
                                    size_t row) {
  const v1::ColumnSpec& spec = schema.features(column);
  const Column& values = batch.features[column];
  if (values.missing(row)) return std::nullopt;
  if (!IsUnseen(spec, values, row)) return FormatValue(spec, values, row);
  return batch.unseen[column][values.integer(row) - spec.levels_size()];
}

RowAccount::RowAccount(const Explainer& explainer, const Batch& batch, size_t row, bool with_trace)
    : model(explainer.model()),
      tree(explainer.tree() ? &*explainer.tree() : nullptr),
      number(batch.first_row + row + 1) {
  for (int column = 0; column < model.schema().features_size(); ++column) {
    features.push_back(batch.features[column].Slice(row, row + 1));
    values.push_back(CellText(model.schema(), batch, column, row));
    unseen.push_back(IsUnseen(model.schema().features(column), features.back(), 0));
  }
  prediction = explainer.predictor().Predict(features);
  explanation = explainer.Explain(features, [](double) {}).front();
  if (tree != nullptr) {
    for (const uint32_t node : PathTo(*tree, explanation.leaf)) {
      const int column = tree->column(tree->parent(node));
      path.push_back({node, column, tree->TurnAt(tree->parent(node), features[column], 0).reason});
    }
  } else if (!model.trees().empty()) {
    vote = explainer.predictor().PredictUncalibrated(features);
    tree_outcomes = TreeOutcomes(model, features);
  }
  if (model.network().perceptron()) {
    terms = explainer.network()->Terms(features, 0, explanation.label);
  }
  if (with_trace) trace = explainer.network()->Trace(features, 0);
}

std::vector<int> RowAccount::ByContribution() const {
  std::vector<int> order(features.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int column) { return std::abs(explanation.contributions[column]); });
  return order;
}

const v1::GateLeaf* RowAccount::gate() const {
  if (model.options().model() != v1::MODEL_KIND_HYBRID) return nullptr;
  return &model.gate().leaves(tree->leaves_before(explanation.leaf));
}

std::string_view ReasonText(Turn::Reason reason) {
  switch (reason) {
    case Turn::Reason::kMissing:
      return "missing, so it goes the way that training's missing values went";
    case Turn::Reason::kMissingUnseen:
      return "missing, and training had none here, so it follows the larger branch";
    case Turn::Reason::kUnseen:
      return "unseen in training, so it follows the larger branch";
    case Turn::Reason::kUnseenHere:
      return "no training row here had this value, so it follows the larger branch";
    default:
      return "";
  }
}

Json AccountJson(const RowAccount& account) {
  const v1::Schema& schema = account.model.schema();
  const Explanation& explanation = account.explanation;
  Json json = {{"row", account.number}, {"model", ModelName(account.model.options().model())}};
  if (ClassCount(schema) == 0) {
    json["prediction"] = explanation.explained;
  } else {
    json["prediction"] = schema.target().levels(explanation.predicted);
    json["class"] = schema.target().levels(explanation.label);
    if (!account.terms) {
      json["probability"] = explanation.explained;
      json["probabilities"] = ByClass(schema, account.prediction);
    }
  }
  if (account.tree != nullptr) AddPath(account, json);
  if (!account.vote.empty()) AddVote(account, json);
  if (account.terms) AddTerms(account, json);
  json["method"] = explanation.by_network()  ? "integrated-gradients"
                   : account.tree != nullptr ? "path"
                                             : "tree-shap";
  json["baseline"] = explanation.baseline;
  for (const int column : account.ByContribution()) {
    json["contributions"].push_back(CellJson(account, column));
    json["contributions"].back()["contribution"] = explanation.contributions[column];
  }
  if (account.trace) json["trace"] = TraceJson(account);
  return json;
}

}  // namespace hornbeam
