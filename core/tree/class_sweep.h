// Scores candidates one at a time as class weight moves from the right side to the left.
//
// A move costs the same however many classes there are. The running sums are integers, so they do
// not depend on the order or the size of the moves.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/tree/node_stats.h"
#include "core/util/portable_math.h"

namespace hornbeam {

// x log2 x.
inline double Information(int64_t x) {
  static const auto table = [] {
    std::array<double, 4096> values{};
    for (size_t i = 1; i < values.size(); ++i) values[i] = i * Log2(i);
    return values;
  }();
  return x < table.size() ? table[x] : x * Log2(x);
}

// A side's purity is the sum of Term(class weight), combined with its weight by Score.
class GiniTerms {
 public:
  using Sum = __int128_t;
  explicit GiniTerms(const NodeStats&) {}
  Sum Term(int64_t weight) const { return Sum{weight} * weight; }
  // The same as SplitKernels::scan_gini.
  double Score(Sum left_sum, double left, Sum right_sum, double right) const {
    return (Real(left_sum) * right + Real(right_sum) * left) / (left * right);
  }

 private:
  // Quicker than the 128-bit conversion, and exact below 2^53.
  static double Real(Sum sum) {
    return static_cast<int64_t>(sum >> 52) * 0x1p52 + static_cast<int64_t>(sum & ((1LL << 52) - 1));
  }
};

class EntropyTerms {
 public:
  using Sum = int64_t;
  explicit EntropyTerms(const NodeStats& node)
      : scale_(int64_t{1} << (55 - std::bit_width(static_cast<uint64_t>(node.weight)))),
        before_(Term(node.weight)) {
    for (const ClassWeight& entry : node.classes) before_ -= Term(entry.weight);
  }
  Sum Term(int64_t weight) const { return static_cast<Sum>(Information(weight) * scale_); }
  // That of a split with pure sides.
  double perfect_score() const { return before_ / scale_; }
  // The fall in entropy, in bits, times the node's weight.
  double Score(Sum left_sum, int64_t left, Sum right_sum, int64_t right) const {
    return std::max<Sum>(0, before_ + left_sum - Term(left) + right_sum - Term(right)) / scale_;
  }

 private:
  double scale_;
  Sum before_;
};

template <typename Terms>
class ClassSweep {
 public:
  // `sides` has two elements for each label.
  ClassSweep(const NodeStats& node, int64_t* sides)
      : terms_(node), sides_(sides), right_(node.weight) {
    for (const ClassWeight& entry : node.classes) {
      sides_[2 * entry.label] = 0;
      sides_[2 * entry.label + 1] = entry.weight;
      right_sum_ += terms_.Term(entry.weight);
    }
  }

  void Move(size_t label, int64_t weight) {
    int64_t& left = sides_[2 * label];
    int64_t& right = sides_[2 * label + 1];
    left_sum_ += terms_.Term(left + weight) - terms_.Term(left);
    right_sum_ += terms_.Term(right - weight) - terms_.Term(right);
    left += weight;
    right -= weight;
    left_ += weight;
    right_ -= weight;
  }

  // Requires weight on both sides.
  double Score() const { return terms_.Score(left_sum_, left_, right_sum_, right_); }

 private:
  Terms terms_;
  int64_t* sides_;
  int64_t left_ = 0;
  int64_t right_;
  typename Terms::Sum left_sum_ = 0;
  typename Terms::Sum right_sum_ = 0;
};

}  // namespace hornbeam
