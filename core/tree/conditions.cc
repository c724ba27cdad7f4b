#include "core/tree/conditions.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

template <typename Range>
std::vector<uint32_t> Without(const Range& levels, std::span<const uint32_t> removed) {
  std::vector<uint32_t> rest;
  std::ranges::set_difference(levels, removed, std::back_inserter(rest));
  return rest;
}

// A split at the largest value there can be parts missing values from all others.
bool IsLargest(const Condition::Bound& bound) {
  return bound == Condition::Bound(std::numeric_limits<double>::infinity()) ||
         bound == Condition::Bound(std::numeric_limits<int64_t>::max());
}

std::string BoundText(const v1::ColumnSpec& spec, const Condition::Bound& bound) {
  return std::holds_alternative<double>(bound) ? FormatNumber(std::get<double>(bound))
                                               : FormatInteger(spec, std::get<int64_t>(bound));
}

// Quoted where it could be taken for part of the list around it.
std::string LevelText(std::string_view level) {
  if (!level.empty() && level != "missing" && level == absl::StripAsciiWhitespace(level) &&
      level.find_first_of(",{}\"") == std::string_view::npos) {
    return std::string(level);
  }
  return absl::StrCat("\"", absl::StrReplaceAll(level, {{"\"", "\"\""}}), "\"");
}

// What passes among the values that are not missing: nothing, everything, or what `text` says.
struct Passing {
  bool any = true;
  std::string text;
};

Passing RangeText(const v1::ColumnSpec& spec, const Condition& condition) {
  const auto& above = condition.above;
  const bool capped = condition.at_most && !IsLargest(*condition.at_most);
  if (above && (IsLargest(*above) || (capped && *above >= *condition.at_most))) return {false};
  if (!capped)
    return {true, above ? absl::StrCat(spec.name(), " > ", BoundText(spec, *above)) : ""};
  return {true, absl::StrCat(above ? BoundText(spec, *above) + " < " : "", spec.name(),
                             " <= ", BoundText(spec, *condition.at_most))};
}

Passing LevelsText(const v1::ColumnSpec& spec, const Condition& condition, size_t most_levels) {
  std::vector<uint32_t> levels = condition.levels;
  bool excludes = condition.excludes;
  if (levels.empty()) return {excludes};
  // Say what passes, unless saying what does not is shorter.
  if (excludes && spec.levels_size() <= 2 * levels.size()) {
    levels = Without(std::views::iota(0U, static_cast<uint32_t>(spec.levels_size())), levels);
    excludes = false;
    if (levels.empty()) return {false};
  }
  if (levels.size() == 1) {
    return {true, absl::StrCat(spec.name(), excludes ? " != " : " = ",
                               LevelText(spec.levels(levels[0])))};
  }
  std::string text = absl::StrCat(spec.name(), excludes ? " not in {" : " in {");
  const size_t shown = levels.size() - 1 <= most_levels ? levels.size() : most_levels;
  for (size_t i = 0; i < shown; ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "", LevelText(spec.levels(levels[i])));
  }
  if (shown < levels.size()) absl::StrAppend(&text, " and ", levels.size() - shown, " more");
  return {true, text + "}"};
}

// The merged conditions of a path that grows and shrinks at its end.
class Rule {
 public:
  std::span<const Condition> conditions() const { return conditions_; }
  size_t tests() const { return undo_.size(); }

  void Push(Condition test) {
    const auto same = std::ranges::find(conditions_, test.column, &Condition::column);
    if (same == conditions_.end()) {
      undo_.emplace_back();
      conditions_.push_back(std::move(test));
    } else {
      undo_.emplace_back(*same);
      same->Narrow(test);
    }
  }

  void Pop() {
    if (std::optional<Condition>& before = undo_.back()) {
      const auto same = std::ranges::find(conditions_, before->column, &Condition::column);
      *same = *std::move(before);
    } else {
      conditions_.pop_back();
    }
    undo_.pop_back();
  }

 private:
  std::vector<Condition> conditions_;
  // For each test, its column's condition before it.
  std::vector<std::optional<Condition>> undo_;
};

bool MentionsMissing(const Condition& condition) {
  return condition.passes_missing && condition.saw_missing;
}

}  // namespace

void Condition::Narrow(const Condition& other) {
  if (other.above) above = std::max(above.value_or(*other.above), *other.above);
  if (other.at_most) at_most = std::min(at_most.value_or(*other.at_most), *other.at_most);
  std::vector<uint32_t> both;
  if (excludes != other.excludes) {
    both = excludes ? Without(other.levels, levels) : Without(levels, other.levels);
  } else if (excludes) {
    std::ranges::set_union(levels, other.levels, std::back_inserter(both));
  } else {
    std::ranges::set_intersection(levels, other.levels, std::back_inserter(both));
  }
  levels = std::move(both);
  excludes = excludes && other.excludes;
  passes_missing = passes_missing && other.passes_missing;
  saw_missing = saw_missing || other.saw_missing;
}

Condition BranchCondition(const TreeIndex& tree, uint32_t node) {
  const uint32_t split = tree.parent(node), branch = tree.branch(node);
  Condition condition = {.column = tree.column(split),
                         .passes_missing = tree.missing_branch(split) == branch,
                         .saw_missing = tree.saw_missing(split)};
  const v1::ColumnType type = tree.spec(split).type();
  if (type != v1::COLUMN_TYPE_CATEGORY) {
    (branch == 0 ? condition.at_most : condition.above) =
        type == v1::COLUMN_TYPE_NUMBER ? Condition::Bound(tree.threshold(split))
                                       : Condition::Bound(tree.integer_threshold(split));
    return condition;
  }
  const auto list = [&](uint32_t listed) {
    std::ranges::copy(tree.levels(split, listed), std::back_inserter(condition.levels));
  };
  condition.excludes = branch == tree.larger_branch(split);
  if (!condition.excludes) {
    list(branch);
    return condition;
  }
  for (uint32_t other = 0; other < tree.children(split).size(); ++other) {
    if (other != branch) list(other);
  }
  std::ranges::sort(condition.levels);
  return condition;
}

std::string ConditionText(const v1::Schema& schema, const Condition& condition,
                          size_t most_levels) {
  const v1::ColumnSpec& spec = schema.features(condition.column);
  const Passing passing = spec.type() == v1::COLUMN_TYPE_CATEGORY
                              ? LevelsText(spec, condition, most_levels)
                              : RangeText(spec, condition);
  if (!passing.any) {
    return absl::StrCat(spec.name(), condition.passes_missing ? " is missing" : " is unseen");
  }
  if (passing.text.empty()) {
    return absl::StrCat(spec.name(), condition.passes_missing ? " is anything" : " is not missing");
  }
  return absl::StrCat(passing.text, MentionsMissing(condition) ? " or missing" : "");
}

void ForEachRule(const TreeIndex& tree, uint32_t most_depth,
                 absl::FunctionRef<void(uint32_t, std::span<const Condition>)> visit) {
  Rule rule;
  for (uint32_t node = 0; node < tree.size();) {
    if (node > 0) {
      while (rule.tests() >= tree.depth(node)) rule.Pop();
      rule.Push(BranchCondition(tree, node));
    }
    const bool ends = tree.is_leaf(node) || tree.depth(node) == most_depth;
    if (ends) visit(node, rule.conditions());
    node = ends ? tree.end(node) : node + 1;
  }
}

std::vector<uint32_t> PathTo(const TreeIndex& tree, uint32_t node) {
  std::vector<uint32_t> path(tree.depth(node));
  for (; node > 0; node = tree.parent(node)) path[tree.depth(node) - 1] = node;
  return path;
}

std::vector<Condition> RuleOf(const TreeIndex& tree, uint32_t node) {
  Rule rule;
  for (const uint32_t step : PathTo(tree, node)) rule.Push(BranchCondition(tree, step));
  return {rule.conditions().begin(), rule.conditions().end()};
}

std::string RuleText(const v1::Schema& schema, std::span<const Condition> conditions,
                     size_t most_levels) {
  if (conditions.empty()) return "always";
  std::string text;
  for (const Condition& condition : conditions) {
    const std::string part = ConditionText(schema, condition, most_levels);
    const bool bracket = conditions.size() > 1 && part.ends_with(" or missing");
    absl::StrAppend(&text, text.empty() ? "" : " and ", bracket ? "(" : "", part,
                    bracket ? ")" : "");
  }
  return text;
}

}  // namespace hornbeam
