#include "core/tree/branching.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "core/tree/threshold.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

size_t RowCount(const Node& node) { return node.samples.size() + node.left_out.size(); }

uint32_t BranchOfPosition(const Cut& cut, uint32_t position) {
  if (cut.left_keys == 0) return position;
  return position < cut.left_keys ? 0 : 1;
}

// Where the values are the branches.
constexpr RightRange kSecondBranch = {1, 1};

}  // namespace

std::span<const Node> Brancher::Split(const Node& node, const Cut& cut, const RankedColumn& column,
                                      KeyView keys, v1::Branching& test) {
  const RightRange right = Route(node, cut, column, keys, test);
  return Partition(node, test.children(), right);
}

RightRange Brancher::Route(const Node& node, const Cut& cut, const RankedColumn& column,
                           KeyView keys, v1::Branching& test) {
  test.Clear();
  test.set_column(cut.column);
  test.set_children(cut.children(column));
  return column.is_category() ? RouteByLevel(node, cut, column, keys, test)
                              : RouteByThreshold(node, cut, column, keys, test);
}

template <typename ValueOf>
void Brancher::SetValues(const Node& node, KeyView keys, ValueOf value_of) {
  keys.Visit([samples = node.samples, rows = node.left_out, value_of,
              out = values_.Reserve(RowCount(node))](auto key_of) mutable {
#pragma GCC unroll 8
    for (const Sample& sample : samples) *out++ = value_of(key_of(sample.row));
#pragma GCC unroll 8
    for (const uint32_t row : rows) *out++ = value_of(key_of(row));
  });
}

RightRange Brancher::RouteByThreshold(const Node& node, const Cut& cut, const RankedColumn& column,
                                      KeyView keys, v1::Branching& test) {
  column.Prefetch(cut.last_left_key);
  SetValues(node, keys, std::identity());
  const uint32_t after = cut.last_left_key + 1, missing = column.missing_key();
  const SideSurvey survey = kernels_.survey(node.samples, values_.data(),
                                            {after, missing - after + (cut.missing_left ? 0 : 1)});
  if (survey.highest == missing) test.set_missing_child(cut.missing_left ? 1 : 2);
  test.set_larger_child(survey.right_lead > 0 ? 1 : 0);
  const Threshold threshold(column, cut.last_left_key, after + survey.nearest);
  threshold.SetIn(test);

  // Left-out rows may have keys between the two sides.
  uint32_t first = after + survey.nearest;
  for (const uint32_t key : std::span(values_.data() + node.samples.size(),
                                      survey.nearest == 0 ? 0 : node.left_out.size())) {
    if (key - after < first - after && threshold.SendsRight(key)) first = key;
  }
  return {first, missing - first + MissingBranch(test)};
}

RightRange Brancher::RouteByLevel(const Node& node, const Cut& cut, const RankedColumn& column,
                                  KeyView keys, v1::Branching& test) {
  uint32_t* const branch_of = branch_of_key_.Reserve(column.key_count());
  for (size_t i = 0; i < cut.keys.size(); ++i)
    branch_of[cut.keys[i]] = 1 + BranchOfPosition(cut, i);
  test.set_missing_child(branch_of[column.missing_key()]);
  SetValues(node, keys, [branch_of](uint32_t key) { return branch_of[key]; });
  for (const uint32_t key : cut.keys) branch_of[key] = 0;

  uint32_t* const values = values_.data();
  // Levels that the samples lack have the value 0, and follow the larger child.
  RightRange right = {2, 1};
  if (test.children() == 2) {
    test.set_larger_child(kernels_.survey(node.samples, values, right).right_lead > 0 ? 1 : 0);
    if (test.larger_child() == 1) right.span = std::numeric_limits<uint32_t>::max();
  } else {
    totals_.assign(test.children(), 0);
    for (size_t i = 0; i < node.samples.size(); ++i)
      totals_[values[i] - 1] += node.samples[i].weight;
    test.set_larger_child(std::ranges::max_element(totals_) - totals_.begin());
    for (uint32_t& value : std::span(values, RowCount(node)))
      value = value == 0 ? test.larger_child() : value - 1;
  }
  ListLevels(cut, column, test);
  return right;
}

void Brancher::ListLevels(const Cut& cut, const RankedColumn& column, v1::Branching& test) const {
  auto& levels = *test.mutable_levels();
  for (uint32_t branch = 0, position = 0; branch < test.children(); ++branch) {
    const size_t end = cut.left_keys == 0 ? branch + 1
                       : branch == 0      ? cut.left_keys
                                          : cut.keys.size();
    const int before = levels.size();
    if (both_sides_ || branch != test.larger_child()) {
      for (size_t i = position; i < end; ++i) {
        if (cut.keys[i] != column.missing_key()) levels.Add(column.integer(cut.keys[i]));
      }
    }
    const size_t count = levels.size() - before;
    if (count > 1) hwy::VQSort(levels.mutable_data() + before, count, hwy::SortAscending());
    test.add_level_count(count);
    position = end;
  }
}

void Brancher::Describe(const Node& node, const Cut& cut, const RankedColumn& column,
                        v1::Branching& test) {
  const RightRange right = Route(node, cut, column, column.keys(), test);
  const int width = std::bit_width(test.children() - 1);
  std::string& bytes = *test.mutable_branches();
  bytes.reserve((RowCount(node) * width + 7) / 8);
  uint64_t pending = 0;
  int bits = 0;
  for (const uint32_t value : std::span(values_.data(), RowCount(node))) {
    pending |= uint64_t{width == 1 ? right.Has(value) : value} << bits;
    for (bits += width; bits >= 8; bits -= 8, pending >>= 8)
      bytes.push_back(static_cast<char>(pending));
  }
  if (bits > 0) bytes.push_back(static_cast<char>(pending));
}

absl::StatusOr<std::span<const Node>> Brancher::Apply(const Node& node, const v1::Branching& test) {
  const int width = std::bit_width(test.children() - 1);
  if (test.children() < 2 || test.children() > node.samples.size() ||
      test.branches().size() != (RowCount(node) * width + 7) / 8) {
    return BadInput("a split does not match its node");
  }
  const char* next = test.branches().data();
  uint64_t pending = 0;
  int bits = 0;
  for (uint32_t& branch : std::span(values_.Reserve(RowCount(node)), RowCount(node))) {
    for (; bits < width; bits += 8) pending |= uint64_t{static_cast<uint8_t>(*next++)} << bits;
    branch = pending & ((uint64_t{1} << width) - 1);
    pending >>= width;
    bits -= width;
    if (branch >= test.children()) return BadInput("a split sends a row to no child");
  }
  return Partition(node, test.children(), kSecondBranch);
}

std::span<const Node> Brancher::Partition(const Node& node, uint32_t children, RightRange right) {
  const uint32_t* const values = values_.data();
  Sample* const spare_samples = spare_samples_.Reserve(node.samples.size());
  uint32_t* const spare_rows = spare_rows_.Reserve(node.left_out.size());
  children_.resize(children);
  if (children == 2) {
    const size_t samples = kernels_.part_samples(node.samples, values, right, spare_samples);
    const size_t rows =
        kernels_.part_rows(node.left_out, values + node.samples.size(), right, spare_rows);
    children_[0] = {node.samples.first(samples), node.left_out.first(rows)};
    children_[1] = {node.samples.subspan(samples), node.left_out.subspan(rows)};
    return CompleteChildren(node);
  }
  Group(node.samples, values, &Node::samples, spare_samples);
  Group(node.left_out, values + node.samples.size(), &Node::left_out, spare_rows);
  return CompleteChildren(node);
}

std::span<const Node> Brancher::CompleteChildren(const Node& node) {
  for (uint32_t branch = 0; Node& child : children_) {
    child = ChildOf(node, branch++, child.samples, child.left_out);
    if (targets_.classes == 0 && !child.samples.empty()) RefineTargets(child, targets_);
  }
  return children_;
}

template <typename T>
void Brancher::Group(std::span<T> items, const uint32_t* branches, std::span<T> Node::* range,
                     T* spare) {
  totals_.assign(children_.size(), 0);
  for (size_t i = 0; i < items.size(); ++i) ++totals_[branches[i]];
  for (size_t branch = 0, begin = 0; branch < children_.size(); ++branch) {
    children_[branch].*range = items.subspan(begin, totals_[branch]);
    begin += std::exchange(totals_[branch], begin);
  }
  std::ranges::copy(items, spare);
  for (size_t i = 0; i < items.size(); ++i) items[totals_[branches[i]]++] = spare[i];
}

}  // namespace hornbeam
