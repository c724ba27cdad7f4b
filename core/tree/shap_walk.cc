#include "core/tree/shap_walk.h"

#include <algorithm>
#include <cstddef>

#include "core/table/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/tree/shap_walk.cc"
#include "hwy/aligned_allocator.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace hornbeam::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr size_t kMostLanes = 8;
constexpr hn::CappedTag<double, kMostLanes> kTag;
using Vector = hn::Vec<decltype(kTag)>;

// A column on the way down: the rows that have passed all of its splits, and their q.
struct ColumnState {
  RowMask passed = ~RowMask{0};
  double q = 1;
};

// The change in q along a branch, for the rows from `lane` on.
HWY_INLINE Vector Delta(const ColumnState& above, const ColumnState& below, size_t lane) {
  const hn::RebindToUnsigned<decltype(kTag)> words;
  const auto bits = hn::Shl(hn::Set(words, 1), hn::Iota(words, 0));
  const auto q = [&](const ColumnState& state) HWY_ATTR {
    const auto passed = hn::TestBit(hn::Set(words, state.passed >> lane), bits);
    return hn::IfThenElseZero(hn::RebindMask(kTag, passed), hn::Set(kTag, state.q));
  };
  return hn::Sub(q(below), q(above));
}

HWY_INLINE void AddProduct(Vector a, Vector b, double* sum) {
  hn::StoreU(hn::MulAdd(a, b, hn::LoadU(kTag, sum)), kTag, sum);
}

// Explains the block's rows [first, first + rows).
class Walk {
 public:
  Walk(const ShapTree& tree, std::span<const Column> features, ShapBlock& block, size_t first,
       size_t rows)
      : tree_(tree),
        index_(tree.index),
        features_(features),
        block_(block),
        first_(first),
        rows_(hwy::RoundUpTo(rows, kMostLanes)),
        points_(tree.points.size()),
        stride_(FrameSize(points_, rows_)),
        storage_(hwy::AllocateAligned<double>(stride_ * (index_.height() + 1))),
        columns_(features.size()) {
    if (storage_ == nullptr) throw std::bad_alloc();
  }

  static size_t FrameSize(size_t points, size_t rows) {
    return (2 * points + 2) * rows + hwy::RoundUpTo(2 * points, kMostLanes);
  }

  void Run() {
    // Above the root, C is 1 and no factor changes it.
    const Arrays top = ArraysAt(0);
    std::fill_n(top.c, stride_, 0.0);
    std::fill_n(top.c, points_ * rows_, 1.0);
    PushFrame(0);
    Enter();
    while (true) {
      if (const uint32_t child = NextChild(); child == 0) {
        PopFrame();
        if (frames_.empty()) return;
        AddChild();
      } else {
        Descend(child);
      }
    }
  }

 private:
  struct Frame {
    uint32_t node = 0;
    uint32_t column = 0;
    uint32_t next = 0;
    // Where its masks start in `branches_`.
    uint32_t branches = 0;
    ColumnState above;
  };

  // A split's working space. C and H hold a vector of rows for each point in turn, then the next
  // rows likewise.
  struct Arrays {
    double* c;
    double* h;
    // For each row: delta along the branch being walked, and the sum of delta y over its leaves.
    double* delta;
    double* leaf_delta;
    // For each point: t / g, and its weight / g^2.
    double* u;
    double* v;
  };

  HWY_INLINE Arrays ArraysAt(size_t level) const {
    double* c = storage_.get() + level * stride_;
    double* delta = c + 2 * points_ * rows_;
    return {c,
            c + points_ * rows_,
            delta,
            delta + rows_,
            delta + 2 * rows_,
            delta + 2 * rows_ + points_};
  }

  bool HoldsLabel(uint32_t node) const {
    return (tree_.classes_below[node] >> (block_.label % 64) & 1) != 0;
  }

  double* Contributions(uint32_t column) const {
    return &block_.contributions[column * kMaskRows + first_];
  }

  HWY_INLINE ColumnState Below(const Frame& frame, uint32_t child) const {
    return {frame.above.passed & branches_[frame.branches + index_.branch(child)] >> first_,
            frame.above.q * index_.units(frame.node) / index_.units(child)};
  }

  // Moving every leaf's value alike changes no Shapley value, and centred sums cancel less.
  double LeafValue(uint32_t leaf) const {
    if (ClassCount(index_.schema()) == 0) {
      const Headroom& headroom = tree_.headroom;
      return (headroom.Shrink(index_.mean(leaf)) - headroom.Shrink(index_.mean(0))) *
             (1.0 * index_.units(leaf) / index_.units(0));
    }
    const TreeIndex::ClassEntries entries = index_.class_entries(leaf);
    const size_t at = std::ranges::find(entries.classes, block_.label) - entries.classes.begin();
    return at < entries.classes.size() ? 1.0 * entries.units[at] / index_.units(0) : 0;
  }

  bool NeedsWalking(uint32_t node) const { return !index_.is_leaf(node) && HoldsLabel(node); }

  // The next split to walk below the one on top, or 0.
  uint32_t NextChild() {
    Frame& frame = frames_.back();
    const std::span<const uint32_t> children = index_.children(frame.node);
    while (frame.next < children.size()) {
      if (const uint32_t child = children[frame.next++]; NeedsWalking(child)) return child;
    }
    return 0;
  }

  void Descend(uint32_t child) {
    const ColumnState above = frames_.back().above, below = Below(frames_.back(), child);
    columns_[frames_.back().column] = below;
    double* delta = ArraysAt(frames_.size()).delta;
    for (size_t lane = 0, rows = rows_; lane < rows; lane += hn::Lanes(kTag)) {
      hn::Store(Delta(above, below, lane), kTag, delta + lane);
    }
    PushFrame(child);
    for (const uint32_t grandchild : index_.children(child)) {
      if (NeedsWalking(grandchild)) return Enter();
    }
    AddLastSplit();
    PopFrame();
  }

  void PushFrame(uint32_t node) {
    const uint32_t column = index_.column(node), start = branches_.size();
    RowMasks& masks = block_.masks[column];
    if (masks.empty()) masks = RowMasks(index_.spec(node), features_[column], block_.rows);
    branches_.resize(start + index_.children(node).size());
    masks.Route(index_, node, std::span(branches_).subspan(start));
    frames_.push_back({node, column, 0, start, columns_[column]});
    const Arrays own = ArraysAt(frames_.size());
    const double slope = columns_[column].q - 1;
    for (size_t k = 0; k < points_; ++k) {
      const double inverse = 1 / (1 + slope * tree_.points[k]);
      own.u[k] = tree_.points[k] * inverse;
      own.v[k] = tree_.weights[k] * inverse * inverse;
    }
  }

  void PopFrame() {
    columns_[frames_.back().column] = frames_.back().above;
    branches_.resize(frames_.back().branches);
    frames_.pop_back();
  }

  // Fills `leaf_delta`, and returns the sum of y.
  HWY_INLINE double SumLeaves(const Frame& frame, double* leaf_delta) const {
    const size_t rows = rows_;
    const ColumnState above = frame.above;
    double sum = 0;
    for (size_t lane = 0; lane < rows; lane += hn::Lanes(kTag)) {
      hn::Store(hn::Zero(kTag), kTag, leaf_delta + lane);
    }
    for (const uint32_t child : index_.children(frame.node)) {
      if (!index_.is_leaf(child) || !HoldsLabel(child)) continue;
      const double y = LeafValue(child);
      const ColumnState below = Below(frame, child);
      sum += y;
      for (size_t lane = 0; lane < rows; lane += hn::Lanes(kTag)) {
        hn::Store(hn::MulAdd(Delta(above, below, lane), hn::Set(kTag, y),
                             hn::Load(kTag, leaf_delta + lane)),
                  kTag, leaf_delta + lane);
      }
    }
    return sum;
  }

  // Works out C for the split on top, and deals with those of its children that are leaves.
  void Enter() {
    const Frame& frame = frames_.back();
    const Arrays parent = ArraysAt(frames_.size() - 1), own = ArraysAt(frames_.size());
    const size_t points = points_, rows = rows_, lanes = hn::Lanes(kTag);
    const Vector y = hn::Set(kTag, SumLeaves(frame, own.leaf_delta)), one = hn::Set(kTag, 1);
    double* sums = Contributions(frame.column);
    for (size_t lane = 0, at = 0; lane < rows; lane += lanes) {
      const Vector delta = hn::Load(kTag, parent.delta + lane);
      const Vector leaf_delta = hn::Load(kTag, own.leaf_delta + lane);
      Vector integral = hn::Zero(kTag);
      for (size_t k = 0; k < points; ++k, at += lanes) {
        const Vector c = hn::Mul(hn::Load(kTag, parent.c + at),
                                 hn::MulAdd(delta, hn::Set(kTag, parent.u[k]), one));
        hn::Store(c, kTag, own.c + at);
        hn::Store(hn::MulAdd(leaf_delta, hn::Set(kTag, own.u[k]), y), kTag, own.h + at);
        integral = hn::MulAdd(c, hn::Set(kTag, own.v[k]), integral);
      }
      AddProduct(leaf_delta, integral, sums + lane);
    }
  }

  // Adds the child that has just been walked to the split on top.
  void AddChild() {
    const Arrays own = ArraysAt(frames_.size()), child = ArraysAt(frames_.size() + 1);
    const size_t points = points_, rows = rows_, lanes = hn::Lanes(kTag);
    const Vector one = hn::Set(kTag, 1);
    double* sums = Contributions(frames_.back().column);
    for (size_t lane = 0, at = 0; lane < rows; lane += lanes) {
      const Vector delta = hn::Load(kTag, own.delta + lane);
      Vector integral = hn::Zero(kTag);
      for (size_t k = 0; k < points; ++k, at += lanes) {
        const Vector h = hn::Load(kTag, child.h + at);
        const Vector factor = hn::MulAdd(delta, hn::Set(kTag, own.u[k]), one);
        hn::Store(hn::MulAdd(h, factor, hn::Load(kTag, own.h + at)), kTag, own.h + at);
        integral =
            hn::MulAdd(hn::Mul(h, hn::Load(kTag, own.c + at)), hn::Set(kTag, own.v[k]), integral);
      }
      AddProduct(delta, integral, sums + lane);
    }
  }

  // Enter and AddChild at once, for a split with nothing to walk below it. Stores are what limits
  // the walk, and this needs none for the split's own C and H.
  void AddLastSplit() {
    const Frame& frame = frames_.back();
    const Arrays parent = ArraysAt(frames_.size() - 1), own = ArraysAt(frames_.size());
    const size_t points = points_, rows = rows_, lanes = hn::Lanes(kTag);
    const Vector y = hn::Set(kTag, SumLeaves(frame, own.leaf_delta)), one = hn::Set(kTag, 1);
    double* sums = Contributions(frame.column);
    double* parent_sums = Contributions(frames_[frames_.size() - 2].column);
    for (size_t lane = 0, at = 0; lane < rows; lane += lanes) {
      const Vector delta = hn::Load(kTag, parent.delta + lane);
      const Vector leaf_delta = hn::Load(kTag, own.leaf_delta + lane);
      Vector integral = hn::Zero(kTag), parent_integral = hn::Zero(kTag);
      for (size_t k = 0; k < points; ++k, at += lanes) {
        const Vector c = hn::Load(kTag, parent.c + at);
        const Vector factor = hn::MulAdd(delta, hn::Set(kTag, parent.u[k]), one);
        const Vector h = hn::MulAdd(leaf_delta, hn::Set(kTag, own.u[k]), y);
        hn::Store(hn::MulAdd(h, factor, hn::Load(kTag, parent.h + at)), kTag, parent.h + at);
        integral = hn::MulAdd(hn::Mul(c, factor), hn::Set(kTag, own.v[k]), integral);
        parent_integral = hn::MulAdd(hn::Mul(c, h), hn::Set(kTag, parent.v[k]), parent_integral);
      }
      AddProduct(leaf_delta, integral, sums + lane);
      AddProduct(delta, parent_integral, parent_sums + lane);
    }
  }

  const ShapTree& tree_;
  const TreeIndex& index_;
  const std::span<const Column> features_;
  ShapBlock& block_;
  const size_t first_, rows_, points_, stride_;
  const hwy::AlignedFreeUniquePtr<double[]> storage_;
  std::vector<ColumnState> columns_;
  std::vector<Frame> frames_;
  std::vector<RowMask> branches_;
};

void WalkBlock(const ShapTree& tree, std::span<const Column> features, ShapBlock& block) {
  // A very deep tree takes its rows a few at a time, to bound the working space.
  constexpr size_t kMostDoubles = size_t{4} << 20;
  const size_t doubles = Walk::FrameSize(tree.points.size(), kMaskRows) * tree.index.height();
  const size_t step = doubles <= kMostDoubles ? kMaskRows : kMostLanes;
  for (size_t first = 0; first < block.rows.size(); first += step) {
    Walk(tree, features, block, first, std::min(step, block.rows.size() - first)).Run();
  }
}

}  // namespace
}  // namespace hornbeam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hornbeam {

HWY_EXPORT(WalkBlock);

void AddShapValues(const ShapTree& tree, std::span<const Column> features, ShapBlock& block) {
  if (!tree.index.is_leaf(0)) HWY_DYNAMIC_DISPATCH(WalkBlock)(tree, features, block);
}

}  // namespace hornbeam
#endif
