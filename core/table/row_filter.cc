#include "core/table/row_filter.h"

#include <array>
#include <compare>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

struct Comparison {
  std::string_view sign;
  bool less, equal, greater;
};

// Longer signs first.
constexpr std::array<Comparison, 7> kComparisons = {{{"<=", true, true, false},
                                                     {">=", false, true, true},
                                                     {"!=", true, false, true},
                                                     {"==", false, true, false},
                                                     {"=", false, true, false},
                                                     {"<", true, false, false},
                                                     {">", false, false, true}}};

struct Test {
  int column = 0;
  Comparison comparison;
  std::string_view value;
};

std::optional<int> FindFeature(const v1::Schema& schema, std::string_view name) {
  std::optional<int> found;
  for (int column = 0; column < schema.features_size(); ++column) {
    if (schema.features(column).name() == name) return column;
    if (!found && absl::EqualsIgnoreCase(schema.features(column).name(), name)) found = column;
  }
  return found;
}

// Names and values may hold signs too, so each sign is tried until one follows a column's name.
absl::StatusOr<Test> Parse(const v1::Schema& schema, std::string_view condition) {
  std::optional<std::string_view> first_name;
  for (size_t at = 0; at < condition.size(); ++at) {
    for (const Comparison& comparison : kComparisons) {
      if (!condition.substr(at).starts_with(comparison.sign)) continue;
      const std::string_view name = absl::StripAsciiWhitespace(condition.substr(0, at));
      if (const std::optional<int> column = FindFeature(schema, name)) {
        return Test{*column, comparison,
                    absl::StripAsciiWhitespace(condition.substr(at + comparison.sign.size()))};
      }
      first_name = first_name.value_or(name);
    }
  }
  if (!first_name) return BadInput("expected a column, a sign and a value, as in Outlook=Sunny");
  return BadInput(Quoted(*first_name), " is not one of the columns to learn from");
}

}  // namespace

absl::Status FilterRows(const TableSource& table, std::string_view condition,
                        std::vector<uint32_t>& rows) {
  HB_ASSIGN_OR_RETURN(const Test test, Parse(table.schema(), condition));
  const v1::ColumnSpec& spec = table.schema().features(test.column);
  HB_ASSIGN_OR_RETURN(const Column value, ParseValue(spec, test.value));
  const Comparison& passes = test.comparison;
  const bool category = spec.type() == v1::COLUMN_TYPE_CATEGORY,
             orders = passes.less != passes.greater;
  if (orders && (category || value.missing(0))) {
    return BadInput(category ? "a category" : "a missing value", " takes only = and !=");
  }
  if (category && value.number(0) >= spec.levels_size()) {
    return BadInput("column ", Quoted(spec.name()), " has no value ", Quoted(test.value));
  }
  HB_ASSIGN_OR_RETURN(const Column values, table.ReadAll(test.column));
  std::erase_if(rows, [&](uint32_t row) {
    if (values.missing(row) || value.missing(0)) {
      return orders || passes.equal != (values.missing(row) == value.missing(0));
    }
    const std::partial_ordering order = spec.type() == v1::COLUMN_TYPE_NUMBER
                                            ? values.number(row) <=> value.number(0)
                                            : values.integer(row) <=> value.integer(0);
    return !(order < 0 ? passes.less : order > 0 ? passes.greater : passes.equal);
  });
  return absl::OkStatus();
}

}  // namespace hornbeam
