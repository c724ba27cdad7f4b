#include "core/tree/tree_index.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/table/table.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

constexpr uint32_t kWideSplit = 16;

}  // namespace

int WinningClass(std::span<const double> shares) {
  return std::ranges::max_element(shares) - shares.begin();
}

TreeIndex::TreeIndex(const v1::Schema& schema, const v1::Tree& tree)
    : schema_(&schema),
      tree_(&tree),
      nodes_(tree.children_size()),
      children_(tree.children_size() - 1),
      level_starts_(tree.level_count_size() + 1) {
  std::inclusive_scan(tree.level_count().begin(), tree.level_count().end(),
                      level_starts_.begin() + 1);
  LinkNodes();
  SumFromLeaves();
  IndexWideSplits();
}

void TreeIndex::LinkNodes() {
  // The splits that still lack a child, and the branch that each lacks next.
  std::vector<std::pair<uint32_t, uint32_t>> open;
  uint32_t leaves = 0, slots = 0, entries = 0, numbers = 0, integers = 0, level_lists = 0;
  const bool classifies = ClassCount(*schema_) > 0;
  for (uint32_t at = 0; at < size(); ++at) {
    Node& node = nodes_[at];
    if (!open.empty()) {
      node.parent = open.back().first;
      node.branch = open.back().second++;
      node.depth = depth(node.parent) + 1;
      height_ = std::max(height_, node.depth);
      children_[nodes_[node.parent].first_child + node.branch] = at;
      if (node.branch + 1 == tree_->children(node.parent)) open.pop_back();
    }
    node.leaves_before = leaves;
    node.entries_before = entries;
    node.first_child = slots;
    if (is_leaf(at)) {
      if (classifies) entries += tree_->class_count(leaves);
      ++leaves;
      continue;
    }
    open.emplace_back(at, 0);
    slots += tree_->children(at);
    const v1::ColumnType type = spec(at).type();
    if (type == v1::COLUMN_TYPE_CATEGORY) {
      node.test = level_lists;
      level_lists += tree_->children(at);
    } else {
      node.test = type == v1::COLUMN_TYPE_NUMBER ? numbers++ : integers++;
    }
  }
}

void TreeIndex::SumFromLeaves() {
  const bool classifies = ClassCount(*schema_) > 0;
  for (uint32_t at = size(); at-- > 0;) {
    Node& node = nodes_[at];
    if (is_leaf(at)) {
      node.end = at + 1;
      node.rows = tree_->rows(node.leaves_before);
      if (classifies) {
        for (const uint64_t units : class_entries(at).units) node.units += units;
      } else {
        node.units = tree_->weight(node.leaves_before);
        node.mean = tree_->mean(node.leaves_before);
      }
    }
    for (const uint32_t child : children(at)) {
      node.end = end(child);
      node.rows += rows(child);
      node.units += units(child);
      // lerp cannot overflow, and leaves equal means exactly as they are.
      if (!classifies) {
        node.mean = std::lerp(node.mean, mean(child), 1.0 * units(child) / node.units);
      }
    }
  }
}

void TreeIndex::IndexWideSplits() {
  for (uint32_t node = 0; node < size(); ++node) {
    if (tree_->children(node) < kWideSplit) continue;
    for (uint32_t branch = 0; branch < tree_->children(node); ++branch) {
      for (const uint32_t level : levels(node, branch)) wide_branches_[{node, level}] = branch;
    }
  }
}

std::span<const uint32_t> TreeIndex::levels(uint32_t node, uint32_t branch) const {
  const uint32_t list = nodes_[node].test + branch;
  return std::span(tree_->levels()).subspan(level_starts_[list], tree_->level_count(list));
}

TreeIndex::ClassEntries TreeIndex::class_entries(uint32_t node) const {
  const size_t first = nodes_[node].entries_before;
  const size_t last = end(node) < size() ? nodes_[end(node)].entries_before : tree_->classes_size();
  return {std::span(tree_->classes()).subspan(first, last - first),
          std::span(tree_->weight()).subspan(first, last - first)};
}

std::vector<uint64_t> TreeIndex::ClassUnits(uint32_t node) const {
  std::vector<uint64_t> sums(ClassCount(*schema_));
  const ClassEntries entries = class_entries(node);
  for (size_t i = 0; i < entries.classes.size(); ++i) sums[entries.classes[i]] += entries.units[i];
  return sums;
}

std::vector<double> TreeIndex::Vote(uint32_t node) const {
  if (ClassCount(*schema_) == 0) return {mean(node)};
  std::vector<double> shares;
  shares.reserve(ClassCount(*schema_));
  for (const uint64_t sum : ClassUnits(node)) shares.push_back(1.0 * sum / units(node));
  return shares;
}

Turn TreeIndex::TurnAt(uint32_t node, const Column& values, size_t row) const {
  if (values.missing(row)) {
    return {missing_branch(node),
            saw_missing(node) ? Turn::Reason::kMissing : Turn::Reason::kMissingUnseen};
  }
  const v1::ColumnSpec& tested = spec(node);
  if (tested.type() == v1::COLUMN_TYPE_NUMBER) {
    return {values.number(row) <= threshold(node) ? 0U : 1U};
  }
  const int64_t value = values.integer(row);
  if (tested.type() != v1::COLUMN_TYPE_CATEGORY)
    return {value <= integer_threshold(node) ? 0U : 1U};
  if (value < 0 || value >= tested.levels_size()) {
    return {larger_branch(node), Turn::Reason::kUnseen};
  }
  if (tree_->children(node) >= kWideSplit) {
    const auto listed = wide_branches_.find(std::pair<uint32_t, uint32_t>(node, value));
    if (listed != wide_branches_.end()) return {listed->second};
  } else {
    for (uint32_t branch = 0; branch < tree_->children(node); ++branch) {
      if (std::ranges::binary_search(levels(node, branch), value)) return {branch};
    }
  }
  const uint32_t larger = larger_branch(node);
  return {larger, levels(node, larger).empty() ? Turn::Reason::kValue : Turn::Reason::kUnseenHere};
}

uint32_t TreeIndex::LeafOf(std::span<const Column> features, size_t row) const {
  uint32_t node = 0;
  while (!is_leaf(node)) node = children(node)[TurnAt(node, features[column(node)], row).branch];
  return node;
}

std::vector<uint32_t> TreeIndex::LeavesOf(std::span<const Column> features, size_t rows) const {
  constexpr size_t kBlockRows = 1024;
  std::vector<uint32_t> leaves(rows);
  ParallelFor((rows + kBlockRows - 1) / kBlockRows, [&](size_t block) {
    for (size_t row = block * kBlockRows; row < std::min(rows, (block + 1) * kBlockRows); ++row) {
      leaves[row] = LeafOf(features, row);
    }
  });
  return leaves;
}

}  // namespace hornbeam
