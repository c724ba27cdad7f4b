#include "client/onnx/columns.h"

#include <cmath>
#include <limits>
#include <map>

#include "core/table/value_format.h"

namespace hornbeam {
namespace {

std::map<std::string, int64_t> Codes(const v1::ColumnSpec& spec) {
  std::map<std::string, int64_t> codes;
  for (int level = 0; level < spec.levels_size(); ++level) {
    codes.emplace(spec.levels(level), LevelCode(level));
  }
  // A graph cannot parse text, but it can know what the commonest other spellings mean.
  for (const char* text : {"", "NA", "N/A", "NaN", "nan", "null", "NULL", "?", "true", "True",
                           "TRUE", "false", "False", "FALSE"}) {
    const absl::StatusOr<Column> cell = ParseValue(spec, text);
    if (!cell.ok() || cell->number(0) >= spec.levels_size()) continue;
    codes.emplace(text, cell->missing(0) ? MissingCode(spec) : LevelCode(cell->integer(0)));
  }
  return codes;
}

}  // namespace

Value AddColumn(Graph& graph, const v1::ColumnSpec& spec, const std::string& name) {
  if (spec.type() == v1::COLUMN_TYPE_NUMBER)
    return graph.AddInput(name, ElementType<double>(), {1});
  if (spec.type() != v1::COLUMN_TYPE_CATEGORY) {
    return graph.AddInput(name, ElementType<int64_t>(), {1});
  }
  std::vector<std::string> texts;
  std::vector<int64_t> codes;
  for (const auto& [text, code] : Codes(spec)) {
    texts.push_back(text);
    codes.push_back(code);
  }
  return graph.MlOp("LabelEncoder", {graph.AddInput(name, ElementType<std::string>(), {1})})
      .With("keys_strings", texts)
      .With("values_int64s", codes)
      .With("default_int64", UnseenCode(spec));
}

Value WithMissing(Graph& graph, const Value& integers, const Value& numbers) {
  const Value missing =
      graph.Op("Equal", {integers, graph.Integer(std::numeric_limits<int64_t>::min())});
  return graph.Op("Where", {missing, graph.Number(NAN), numbers});
}

}  // namespace hornbeam
