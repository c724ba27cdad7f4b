#include "core/tree/branching.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/tree/threshold.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

size_t RowCount(const Node& node) { return node.samples.size() + node.left_out.size(); }

uint32_t BranchOfPosition(const Cut& cut, uint32_t position) {
  if (cut.left_keys == 0) return position;
  return position < cut.left_keys ? 0 : 1;
}

// Writes the branches down, and moves nothing.
struct Recorder {
  template <typename T>
  void Put(const T&, uint32_t branch) {
    *next++ = branch;
  }

  uint32_t* next;
};

}  // namespace

// Moves the first branch's items to the front of their range and the second's to a spare array.
// Each item is written to both and only one side advances, so there is nothing to predict.
class Brancher::Halves {
 public:
  void Put(const Sample& sample, size_t branch) { Move(sample, branch, left_sample, right_sample); }
  void Put(uint32_t row, size_t branch) { Move(row, branch, left_row, right_row); }

  Sample* left_sample;
  Sample* right_sample;
  uint32_t* left_row;
  uint32_t* right_row;

 private:
  template <typename T>
  static void Move(const T& from, size_t branch, T*& left, T*& right) {
    T item;
    std::memcpy(&item, &from, sizeof item);
    std::memcpy(left, &item, sizeof item);
    std::memcpy(right, &item, sizeof item);
    left += 1 - branch;
    right += branch;
  }
};

std::span<const Node> Brancher::Split(const Node& node, const Cut& cut, const RankedColumn& column,
                                      KeyView keys, v1::Branching& test) {
  if (cut.children(column) == 2)
    return FinishHalves(node, Route(node, cut, column, keys, test, StartHalves(node)));
  Route(node, cut, column, keys, test, Recorder{branches_.Reserve(RowCount(node))});
  return Partition(node, test.children());
}

template <typename Sink>
Sink Brancher::Route(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
                     v1::Branching& test, Sink sink) {
  test.Clear();
  test.set_column(cut.column);
  test.set_children(cut.children(column));
  return keys.Visit([&](auto key_of) {
    return column.is_category() ? RouteByLevel(node, cut, column, key_of, test, sink)
                                : RouteByThreshold(node, cut, column, key_of, test, sink);
  });
}

template <typename Sink, typename KeyOf>
Sink Brancher::RouteByThreshold(const Node& node, const Cut& cut, const RankedColumn& column,
                                KeyOf key_of, v1::Branching& test, Sink sink) const {
  column.Prefetch(cut.last_left_key);
  const uint32_t first_right = cut.last_left_key + 1, missing = column.missing_key();
  if (column.has_missing() && std::ranges::any_of(node.samples, [&](const Sample& sample) {
        return key_of(sample.row) == missing;
      })) {
    test.set_missing_child(cut.missing_left ? 1 : 2);
  }
  // Keys go right while their distance from `first_right` is below this; smaller keys wrap around.
  const uint32_t right_span = missing - first_right + (cut.missing_left ? 0 : 1);
  uint32_t nearest = std::numeric_limits<uint32_t>::max();
  int64_t right_lead = 0;
  for (const Sample& sample : node.samples) {
    const uint32_t distance = key_of(sample.row) - first_right;
    const int64_t right = distance < right_span ? 1 : 0;
    nearest = std::min(nearest, distance);
    right_lead += sample.weight * (2 * right - 1);
    sink.Put(sample, right);
  }
  test.set_larger_child(right_lead > 0 ? 1 : 0);
  SetThreshold(column, cut.last_left_key, first_right + nearest, test);

  const uint32_t missing_branch = MissingBranch(test);
  for (const uint32_t row : node.left_out) {
    const uint32_t key = key_of(row);
    uint32_t branch = key >= first_right ? 1 : 0;
    if (key == missing) [[unlikely]] {
      branch = missing_branch;
    } else if (key - first_right < nearest) [[unlikely]] {
      branch = IsAboveThreshold(column, key, test) ? 1 : 0;
    }
    sink.Put(row, branch);
  }
  return sink;
}

template <typename Sink, typename KeyOf>
Sink Brancher::RouteByLevel(const Node& node, const Cut& cut, const RankedColumn& column,
                            KeyOf key_of, v1::Branching& test, Sink sink) {
  uint32_t* const branch_of = branch_of_key_.Reserve(column.key_count());
  for (size_t i = 0; i < cut.keys.size(); ++i)
    branch_of[cut.keys[i]] = 1 + BranchOfPosition(cut, i);
  test.set_missing_child(branch_of[column.missing_key()]);
  int64_t right_lead = 0;
  for (const Sample& sample : node.samples) {
    const int64_t branch = branch_of[key_of(sample.row)] - 1;
    right_lead += sample.weight * (2 * (branch & 1) - 1);
    sink.Put(sample, branch);
  }
  uint32_t larger = right_lead > 0 ? 1 : 0;
  if (test.children() > 2) {
    totals_.assign(test.children(), 0);
    for (const Sample& sample : node.samples)
      totals_[branch_of[key_of(sample.row)] - 1] += sample.weight;
    larger = std::ranges::max_element(totals_) - totals_.begin();
  }
  test.set_larger_child(larger);
  for (const uint32_t row : node.left_out) {
    const uint32_t listed = branch_of[key_of(row)];
    sink.Put(row, listed - 1 + (listed == 0) * (larger + 1));
  }
  for (const uint32_t key : cut.keys) branch_of[key] = 0;
  ListLevels(cut, column, test);
  return sink;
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
  Route(node, cut, column, column.keys(), test, Recorder{branches_.Reserve(RowCount(node))});
  const int width = std::bit_width(test.children() - 1);
  std::string& bytes = *test.mutable_branches();
  bytes.reserve((RowCount(node) * width + 7) / 8);
  uint64_t pending = 0;
  int bits = 0;
  for (const uint32_t branch : std::span(branches_.data(), RowCount(node))) {
    pending |= uint64_t{branch} << bits;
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
  for (uint32_t& branch : std::span(branches_.Reserve(RowCount(node)), RowCount(node))) {
    for (; bits < width; bits += 8) pending |= uint64_t{static_cast<uint8_t>(*next++)} << bits;
    branch = pending & ((uint64_t{1} << width) - 1);
    pending >>= width;
    bits -= width;
    if (branch >= test.children()) return BadInput("a split sends a row to no child");
  }
  return Partition(node, test.children());
}

Brancher::Halves Brancher::StartHalves(const Node& node) {
  return {node.samples.data(), spare_samples_.Reserve(node.samples.size()), node.left_out.data(),
          spare_rows_.Reserve(node.left_out.size())};
}

std::span<const Node> Brancher::FinishHalves(const Node& node, const Halves& halves) {
  std::copy(spare_samples_.data(), halves.right_sample, halves.left_sample);
  std::copy(spare_rows_.data(), halves.right_row, halves.left_row);
  const size_t samples = halves.left_sample - node.samples.data();
  const size_t rows = halves.left_row - node.left_out.data();
  children_.resize(2);
  children_[0] = {node.samples.first(samples), node.left_out.first(rows)};
  children_[1] = {node.samples.subspan(samples), node.left_out.subspan(rows)};
  return CompleteChildren(node);
}

std::span<const Node> Brancher::Partition(const Node& node, uint32_t children) {
  const uint32_t* branches = branches_.data();
  if (children == 2) {
    Halves halves = StartHalves(node);
    for (const Sample& sample : node.samples) halves.Put(sample, *branches++);
    for (const uint32_t row : node.left_out) halves.Put(row, *branches++);
    return FinishHalves(node, halves);
  }
  children_.resize(children);
  Group(node.samples, branches, &Node::samples, spare_samples_.Reserve(node.samples.size()));
  Group(node.left_out, branches + node.samples.size(), &Node::left_out,
        spare_rows_.Reserve(node.left_out.size()));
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
