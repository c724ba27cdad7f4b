#include "core/tree/branching.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <limits>
#include <numeric>

#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

size_t RowCount(const Node& node) { return node.samples.size() + node.left_out.size(); }

// 0.15 in place of 0.15000000000000002.
double WithoutRoundingNoise(double value) {
  std::array<char, 32> text;
  const char* const end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::general, 15).ptr;
  std::from_chars(text.data(), end, value);
  return value;
}

uint32_t BranchOfPosition(const Cut& cut, uint32_t position) {
  if (cut.left_keys == 0) return position;
  return position < cut.left_keys ? 0 : 1;
}

}  // namespace

void Brancher::Route(const Node& node, const Cut& cut, const RankedColumn& column, KeyView keys,
                     v1::Branching& test) {
  branches_.Reserve(RowCount(node));
  test.Clear();
  test.set_column(cut.column);
  if (column.is_category()) {
    RouteByLevel(node, cut, column, keys, test);
  } else {
    RouteByThreshold(node, cut, column, keys, test);
  }
}

void Brancher::RouteByThreshold(const Node& node, const Cut& cut, const RankedColumn& column,
                                KeyView keys, v1::Branching& test) {
  if (keys.width == sizeof(uint32_t)) {
    column.values().Visit([&](auto values) { __builtin_prefetch(&values[cut.last_left_key]); });
  }
  keys.Visit([&](auto key_of) {
    uint32_t* branch = branches_.data();
    const uint32_t first_right = cut.last_left_key + 1, missing = column.missing_key();
    // Keys go right while their distance from `first_right` is below this; smaller keys wrap
    // around.
    const uint32_t right_span = missing - first_right + (cut.missing_left ? 0 : 1);
    uint32_t nearest = std::numeric_limits<uint32_t>::max(), highest = 0;
    int64_t weight = 0, right_weight = 0;
    for (const Sample& sample : node.samples) {
      const uint32_t key = key_of(sample.row), distance = key - first_right;
      const uint32_t right = distance < right_span ? 1 : 0;
      nearest = std::min(nearest, distance);
      highest = std::max(highest, key);
      weight += sample.weight;
      right_weight += sample.weight * right;
      *branch++ = right;
    }
    const uint32_t right_key = first_right + nearest;
    test.set_children(2);
    test.set_larger_child(2 * right_weight > weight ? 1 : 0);
    if (highest == missing) test.set_missing_child(cut.missing_left ? 1 : 2);
    SetThreshold(column, cut.last_left_key, right_key, test);

    const uint32_t missing_branch =
        highest == missing ? test.missing_child() - 1 : test.larger_child();
    for (const uint32_t row : node.left_out) {
      const uint32_t key = key_of(row);
      *branch = key >= first_right ? 1 : 0;
      if (key == missing) {
        *branch = missing_branch;
      } else if (key - first_right < nearest) {
        const bool left = column.type() == v1::COLUMN_TYPE_NUMBER
                              ? column.values().number(key) <= test.threshold()
                              : column.values().integer(key) <= test.integer_threshold();
        *branch = left ? 0 : 1;
      }
      ++branch;
    }
  });
}

// Half way between the two keys' values where that parts them, and else the lower value.
void Brancher::SetThreshold(const RankedColumn& column, uint32_t left_key, uint32_t right_key,
                            v1::Branching& test) const {
  const Column& values = column.values();
  const bool only_missing_right = right_key == column.missing_key();
  if (column.type() != v1::COLUMN_TYPE_NUMBER) {
    test.set_integer_threshold(
        only_missing_right ? std::numeric_limits<int64_t>::max()
                           : std::midpoint(values.integer(left_key), values.integer(right_key)));
    return;
  }
  if (only_missing_right) return test.set_threshold(std::numeric_limits<double>::infinity());
  const double low = values.number(left_key), high = values.number(right_key);
  const double middle =
      for_reading_ ? WithoutRoundingNoise(low / 2 + high / 2) : low / 2 + high / 2;
  test.set_threshold(low <= middle && middle < high ? middle : low);
}

void Brancher::RouteByLevel(const Node& node, const Cut& cut, const RankedColumn& column,
                            KeyView keys, v1::Branching& test) {
  uint32_t* const branch_of = branch_of_key_.Reserve(column.key_count());
  for (size_t i = 0; i < cut.keys.size(); ++i)
    branch_of[cut.keys[i]] = 1 + BranchOfPosition(cut, i);
  test.set_children(cut.children(column));
  test.set_missing_child(branch_of[column.missing_key()]);
  keys.Visit([&](auto key_of) {
    uint32_t* const branches = branches_.data();
    const size_t count = node.samples.size();
    int64_t weight = 0, right_weight = 0;
    for (size_t i = 0; i < count; ++i) {
      branches[i] = branch_of[key_of(node.samples[i].row)] - 1;
      weight += node.samples[i].weight;
      right_weight += node.samples[i].weight * (branches[i] & 1);
    }
    uint32_t larger = 2 * right_weight > weight ? 1 : 0;
    if (test.children() > 2) {
      totals_.assign(test.children(), 0);
      for (size_t i = 0; i < count; ++i) totals_[branches[i]] += node.samples[i].weight;
      larger = std::ranges::max_element(totals_) - totals_.begin();
    }
    test.set_larger_child(larger);
    for (size_t i = 0; i < node.left_out.size(); ++i) {
      const uint32_t listed = branch_of[key_of(node.left_out[i])];
      branches[count + i] = listed - 1 + (listed == 0) * (larger + 1);
    }
  });
  for (const uint32_t key : cut.keys) branch_of[key] = 0;
  ListLevels(cut, column, test);
}

void Brancher::ListLevels(const Cut& cut, const RankedColumn& column, v1::Branching& test) const {
  auto& levels = *test.mutable_levels();
  for (uint32_t branch = 0, position = 0; branch < test.children(); ++branch) {
    const size_t end = cut.left_keys == 0 ? branch + 1
                       : branch == 0      ? cut.left_keys
                                          : cut.keys.size();
    const int before = levels.size();
    if (for_reading_ || branch != test.larger_child()) {
      column.values().Visit([&](auto codes) {
        for (size_t i = position; i < end; ++i) {
          if (cut.keys[i] != column.missing_key()) levels.Add(codes[cut.keys[i]]);
        }
      });
    }
    const size_t count = levels.size() - before;
    if (count > 1) hwy::VQSort(levels.mutable_data() + before, count, hwy::SortAscending());
    test.add_level_count(count);
    position = end;
  }
}

void Brancher::Pack(const Node& node, v1::Branching& test) {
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

absl::Status Brancher::Unpack(const Node& node, const v1::Branching& test) {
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
  return absl::OkStatus();
}

std::span<const Node> Brancher::Partition(const Node& node, uint32_t children) {
  children_.resize(children);
  for (uint32_t branch = 0; branch < children; ++branch) {
    children_[branch].depth = node.depth + 1;
    children_[branch].target_exponent = node.target_exponent;
    children_[branch].path = DeriveKey(node.path, branch);
  }
  const uint32_t* const branches = branches_.data();
  Group(node.samples, branches, &Node::samples, spare_samples_.Reserve(node.samples.size()));
  Group(node.left_out, branches + node.samples.size(), &Node::left_out,
        spare_rows_.Reserve(node.left_out.size()));
  for (Node& child : children_) {
    if (targets_.classes > 0 || child.samples.empty() || !AreTargetsCoarse(child.samples)) continue;
    child.target_exponent =
        QuantizeTargets(child.samples, targets_.values, targets_.values[child.samples[0].row]);
  }
  return children_;
}

template <typename T>
void Brancher::Group(std::span<T> items, const uint32_t* branches, std::span<T> Node::* range,
                     T* spare) {
  if (children_.size() == 2) {
    // Each item is written to both sides and only one side advances, so there is nothing to
    // predict.
    T* left = items.data();
    T* right = spare;
    for (const T item : items) {
      const size_t branch = *branches++;
      *left = *right = item;
      left += 1 - branch;
      right += branch;
    }
    std::copy(spare, right, left);
    children_[0].*range = items.first(left - items.data());
    children_[1].*range = items.last(right - spare);
    return;
  }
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
