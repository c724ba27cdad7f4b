// Finds the best threshold between a node's slots, for any criterion.
#pragma once

#include <cstdint>
#include <span>

#include "core/tree/scratch.h"
#include "core/tree/slots.h"
#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

// A column whose keys are its slots.
struct KeyedPlanes {
  KeyView keys;
  Planes planes;
};

// Impurities and gains are in the node's units, times the node's weight.
class SlotScan {
 public:
  SlotScan(const Bag& bag, const v1::TreeOptions& options);

  // Keeps a reference until the next call.
  void StartNode(const NodeStats& stats);

  // The best candidate, with its gain as the score.
  SlotScore Scan(const Slots& slots);
  // Scan does Tally and then ScanPlanes where this holds.
  bool PlanesPay(size_t samples, size_t key_span) const;
  // Two planes, or one for each label.
  Planes Tally(const Slots& slots);
  // May find nothing if no gain is above `gain_to_beat`.
  SlotScore ScanPlanes(const Planes& planes, double gain_to_beat = 0);
  // A copy with `slot` moved to the front, and none after it.
  Planes CopyWithFirst(const Planes& planes, size_t slot);

  // Tallies up to `kMaxJoint` columns in one pass, which reads each sample once and has the
  // columns' additions overlap. Takes each one's number of slots and sets the rest of its planes.
  // Keys must be one or two bytes wide and equally far apart, and draws not counted.
  static constexpr size_t kMaxJoint = 4;
  void TallyJointly(std::span<const Sample> samples, std::span<KeyedPlanes> columns);
  size_t JointCellsPerSlot() const { return std::max<size_t>(labels_, 2); }

  // As Scan, for Gini or squared error, rounded in one way however many samples stand for the node.
  SlotScore ScanShortlist(const Slots& slots);

  bool uses_entropy() const { return entropy_; }
  bool counts_draws() const { return count_draws_; }

  // Whether two planes say all that the criterion needs: regression, or Gini over two classes.
  bool has_two_planes() const { return two_planes_; }
  // Adds up two planes: weight and sum, or the weights of the other classes and of `label`. The
  // caller must leave them zero.
  Planes TallyTwo(const Slots& slots, uint32_t label);
  // Scans the given slots of such planes in the given order, and zeroes them.
  SlotScore ScanReordered(const Planes& planes, std::span<const uint32_t> order);

  // Turns the score of more than two classes into a gain.
  SlotScore GiniGain(SlotScore best) const;
  // What turns the score of two planes into a gain.
  double gain_factor() const { return gain_factor_; }
  // Whether this gain leaves both sides pure. May say no when it does.
  bool IsPerfect(double gain) const { return gain >= perfect_gain_; }
  double Impurity(std::span<const Sample> samples, const NodeStats& stats) const;

 private:
  Planes MakePlanes(Scratch<int64_t>& cells, size_t planes, size_t slots) const;
  void TallyDraws(const Slots& slots, const Planes& planes);
  Planes TallyClasses(const Slots& slots);
  SlotScore ScanTwo(const Planes& planes) const;
  SlotScore ScanEntropy(const Planes& planes, double gain_to_beat);
  template <typename Terms>
  SlotScore SweepSamples(const Slots& slots);

  const SplitKernels& kernels_ = SplitKernels::Get();
  const SampleKernels& over_samples_ = SampleKernels::Get();
  const Bag& bag_;
  const size_t labels_;
  const bool entropy_;
  const int64_t min_leaf_;
  const bool count_draws_;

  const NodeStats* stats_ = nullptr;
  bool two_planes_ = false;
  // What turns a kernel's score into a gain.
  double gain_factor_ = 0;
  double gain_offset_ = 0;
  double perfect_gain_ = 0;

  // All zero between scans.
  Scratch<int64_t> cells_;
  Scratch<int64_t> joint_;
  Scratch<int64_t> reordered_;
  Scratch<double> carries_;
  Scratch<int64_t> sides_;
  Scratch<uint32_t> ends_;
  Scratch<Sample> sorted_;
};

}  // namespace hornbeam
