// ValidateTree: one pass over each of a tree's arrays.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/table/table.h"
#include "core/tree/tree_index.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

absl::Status Malformed(std::string_view what) { return BadInput("malformed tree: ", what); }

bool AscendsBelow(std::span<const uint32_t> codes, uint32_t bound) {
  return std::ranges::adjacent_find(codes, std::greater_equal()) == codes.end() &&
         (codes.empty() || codes.back() < bound);
}

// Hands out an array in consecutive pieces.
class Cursor {
 public:
  explicit Cursor(std::span<const uint32_t> items) : rest_(items) {}

  bool Take(size_t count, std::span<const uint32_t>& piece) {
    if (count > rest_.size()) return false;
    piece = rest_.first(count);
    rest_ = rest_.subspan(count);
    return true;
  }
  bool done() const { return rest_.empty(); }

 private:
  std::span<const uint32_t> rest_;
};

// Checks the level lists of one split on a category after another.
class LevelChecker {
 public:
  explicit LevelChecker(const v1::Tree& tree)
      : counts_(tree.level_count()), levels_(tree.levels()) {}

  bool NextSplit(uint32_t children, uint32_t level_count) {
    std::span<const uint32_t> counts, levels;
    if (!counts_.Take(children, counts)) return false;
    if (listed_by_.size() < level_count) listed_by_.resize(level_count);
    ++split_;
    for (const uint32_t count : counts) {
      if (!levels_.Take(count, levels) || !AscendsBelow(levels, level_count)) return false;
      for (const uint32_t level : levels) {
        if (std::exchange(listed_by_[level], split_) == split_) return false;
      }
    }
    return true;
  }
  bool done() const { return counts_.done() && levels_.done(); }

 private:
  Cursor counts_, levels_;
  // For each level, the last split that listed it: one split must not send it two ways.
  std::vector<uint32_t> listed_by_;
  uint32_t split_ = 0;
};

absl::Status CheckShape(const v1::Tree& tree) {
  int64_t awaited = 1, leaves = 0;
  for (const uint32_t children : tree.children()) {
    if (awaited == 0 || children == 1) return Malformed("its nodes do not form a tree");
    awaited += int64_t{children} - 1;
    leaves += children == 0;
  }
  if (awaited != 0) return Malformed("its nodes do not form a tree");
  const int64_t splits = tree.children_size() - leaves;
  if (tree.column_size() != splits || tree.larger_child_size() != splits ||
      tree.missing_child_size() != splits || tree.rows_size() != leaves) {
    return Malformed("its arrays differ in length");
  }
  return absl::OkStatus();
}

absl::Status CheckSplits(const v1::Schema& schema, const v1::Tree& tree) {
  LevelChecker levels(tree);
  int split = 0, numbers = 0, integers = 0;
  for (const uint32_t children : tree.children()) {
    if (children == 0) continue;
    if (tree.column(split) >= schema.features_size()) return Malformed("a column is out of range");
    if (tree.larger_child(split) >= children || tree.missing_child(split) > children) {
      return Malformed("a child is out of range");
    }
    const v1::ColumnSpec& spec = schema.features(tree.column(split++));
    if (spec.type() == v1::COLUMN_TYPE_CATEGORY) {
      if (!levels.NextSplit(children, spec.levels_size())) return Malformed("bad category lists");
    } else if (children != 2) {
      return Malformed("a threshold has more than two sides");
    } else {
      ++(spec.type() == v1::COLUMN_TYPE_NUMBER ? numbers : integers);
    }
  }
  if (!levels.done() || tree.threshold_size() != numbers ||
      tree.integer_threshold_size() != integers) {
    return Malformed("its tests do not match its splits");
  }
  // An infinite threshold is sound: it parts infinities, or missing values, from the rest.
  if (std::ranges::any_of(tree.threshold(), [](double x) { return std::isnan(x); })) {
    return Malformed("a threshold is not a number");
  }
  return absl::OkStatus();
}

absl::Status CheckWeights(const v1::Tree& tree) {
  uint64_t total = 0;
  for (const uint64_t units : tree.weight()) {
    if (__builtin_add_overflow(total, units, &total)) return Malformed("its weights overflow");
  }
  if (!(tree.weight_unit() > 0) || !std::isfinite(tree.weight_unit())) {
    return Malformed("its weight unit is not a positive number");
  }
  return absl::OkStatus();
}

absl::Status CheckClassLeaves(const v1::Tree& tree, int class_count) {
  if (tree.class_count_size() != tree.rows_size() || tree.weight_size() != tree.classes_size() ||
      !tree.mean().empty()) {
    return Malformed("its leaves' arrays differ in length");
  }
  Cursor cursor(tree.classes());
  const uint64_t* units = tree.weight().data();
  for (const uint32_t count : tree.class_count()) {
    std::span<const uint32_t> classes;
    if (!cursor.Take(count, classes) || !AscendsBelow(classes, class_count)) {
      return Malformed("bad class lists");
    }
    if (std::all_of(units, units + count, std::logical_not())) {
      return Malformed("a leaf has no weight");
    }
    units += count;
  }
  return cursor.done() ? absl::OkStatus() : Malformed("bad class lists");
}

absl::Status CheckMeanLeaves(const v1::Tree& tree) {
  if (tree.mean_size() != tree.rows_size() || tree.weight_size() != tree.rows_size() ||
      !tree.class_count().empty() || !tree.classes().empty()) {
    return Malformed("its leaves' arrays differ in length");
  }
  if (std::ranges::any_of(tree.weight(), std::logical_not())) {
    return Malformed("a leaf has no weight");
  }
  if (!std::ranges::all_of(tree.mean(), [](double x) { return std::isfinite(x); })) {
    return Malformed("a leaf's mean is not finite");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateTree(const v1::Schema& schema, const v1::Tree& tree) {
  HB_RETURN_IF_ERROR(CheckShape(tree));
  HB_RETURN_IF_ERROR(CheckSplits(schema, tree));
  HB_RETURN_IF_ERROR(CheckWeights(tree));
  const int classes = ClassCount(schema);
  return classes > 0 ? CheckClassLeaves(tree, classes) : CheckMeanLeaves(tree);
}

}  // namespace hornbeam
