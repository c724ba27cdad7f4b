#include "core/tree/slot_scan.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "core/tree/class_sweep.h"

namespace hornbeam {
namespace {

// A plane for every class pays while it has at most this many cells for each sample, and fits.
constexpr size_t kMaxCellsPerSample = 32;
constexpr size_t kMaxCells = size_t{1} << 20;

// An odd number of cache lines keeps the planes out of each other's cache sets.
size_t StrideFor(size_t slots) { return (((slots + 7) / 8) | 1) * 8; }

// Calls add(sample, cell) with each column's cell in the first plane.
template <typename Key, size_t kColumns, typename Add>
void AddJointly(std::span<const Sample> samples, std::span<const KeyedPlanes> columns, Add add) {
  const size_t stride = columns[0].keys.stride;
  std::array<const uint8_t*, kColumns> keys;
  std::array<int64_t*, kColumns> cells;
  std::array<uint32_t, kColumns> masks;
  for (size_t i = 0; i < kColumns; ++i) {
    keys[i] = columns[i].keys.base;
    cells[i] = columns[i].planes.cells;
    masks[i] = columns[i].keys.mask();
  }
  for (const Sample sample : samples) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kColumns; ++i) {
      Key key;
      std::memcpy(&key, keys[i] + sample.row * stride, sizeof key);
      add(sample, cells[i], sizeof key == 1 ? key : key & masks[i]);
    }
  }
}

template <typename Key, typename Add>
void AddJointly(std::span<const Sample> samples, std::span<const KeyedPlanes> columns, Add add) {
  static_assert(SlotScan::kMaxJoint == 4);
  if (columns.size() == 1) return AddJointly<Key, 1>(samples, columns, add);
  if (columns.size() == 2) return AddJointly<Key, 2>(samples, columns, add);
  if (columns.size() == 3) return AddJointly<Key, 3>(samples, columns, add);
  AddJointly<Key, 4>(samples, columns, add);
}

double SumOfSquares(const NodeStats& stats) {
  double sum = 0;
  for (const ClassWeight& entry : stats.classes)
    sum += static_cast<double>(entry.weight) * entry.weight;
  return sum;
}

}  // namespace

SlotScan::SlotScan(const Bag& bag, const v1::TreeOptions& options)
    : bag_(bag),
      labels_(bag.targets->classes),
      entropy_(options.criterion() == v1::CRITERION_ENTROPY ||
               options.criterion() == v1::CRITERION_GAIN_RATIO),
      min_leaf_(options.min_samples_leaf()),
      count_draws_(!bag.draws.empty() && min_leaf_ > 1) {}

void SlotScan::StartNode(const NodeStats& stats) {
  stats_ = &stats;
  two_planes_ = !entropy_ && stats.classes.size() <= 2;
  perfect_gain_ = std::numeric_limits<double>::infinity();
  if (entropy_) {
    if (stats.classes.size() == 2) perfect_gain_ = EntropyTerms(stats).perfect_score();
  } else if (!two_planes_) {
    gain_offset_ = SumOfSquares(stats) / stats.weight;
  } else if (stats.classes.empty()) {
    gain_factor_ = 1.0 / stats.weight;
  } else {
    gain_factor_ = 2.0 / stats.weight;
    const double product = static_cast<double>(stats.classes[0].weight) * stats.classes[1].weight;
    perfect_gain_ = product * product / product * gain_factor_;
  }
}

SlotScore SlotScan::Scan(const Slots& slots) {
  if (PlanesPay(slots.samples.size(), slots.key_span)) return ScanPlanes(Tally(slots));
  return entropy_ ? SweepSamples<EntropyTerms>(slots) : GiniGain(SweepSamples<GiniTerms>(slots));
}

// The two ways may round weighted sums differently, so the choice rests on nothing that depends on
// the CPU, as the number of slots does.
bool SlotScan::PlanesPay(size_t samples, size_t key_span) const {
  const size_t width = std::min(key_span, samples);
  return two_planes_ || (stats_->classes.size() * width <= kMaxCellsPerSample * samples &&
                         labels_ * width <= kMaxCells);
}

Planes SlotScan::Tally(const Slots& slots) {
  if (!two_planes_) return TallyClasses(slots);
  return TallyTwo(slots, stats_->second_label());
}

SlotScore SlotScan::ScanPlanes(const Planes& planes, double gain_to_beat) {
  if (two_planes_) return ScanTwo(planes);
  if (entropy_) return ScanEntropy(planes, gain_to_beat);
  double* const carries = carries_.Reserve(stats_->classes.size() * kKernelPadding);
  return GiniGain(kernels_.scan_gini(planes, *stats_, carries));
}

SlotScore SlotScan::ScanShortlist(const Slots& slots) {
  return two_planes_ ? Scan(slots) : GiniGain(SweepSamples<GiniTerms>(slots));
}

SlotScore SlotScan::GiniGain(SlotScore best) const {
  if (best.score >= 0) best.score = std::max(0.0, best.score - gain_offset_);
  return best;
}

SlotScore SlotScan::ScanTwo(const Planes& planes) const {
  SlotScore best = kernels_.scan_two(planes, *stats_);
  best.score *= gain_factor_;
  return best;
}

Planes SlotScan::MakePlanes(Scratch<int64_t>& cells, size_t planes, size_t slots) const {
  const size_t stride = StrideFor(slots);
  int64_t* const first = cells.Reserve((planes + (count_draws_ ? 1 : 0)) * stride);
  return {first, stride, slots, count_draws_ ? first + planes * stride : nullptr, min_leaf_};
}

void SlotScan::TallyDraws(const Slots& slots, const Planes& planes) {
  slots.ForEach(
      [&](const Sample& sample, size_t slot) { planes.draws[slot] += bag_.draws[sample.row]; });
}

Planes SlotScan::TallyTwo(const Slots& slots, uint32_t label) {
  const Planes planes = MakePlanes(cells_, 2, slots.count);
  int64_t* const first = planes.plane(0);
  int64_t* const second = planes.plane(1);
  if (labels_ == 0) {
    slots.ForEach([=](const Sample& sample, size_t slot) {
      first[slot] += sample.weight;
      second[slot] += sample.target;
    });
  } else {
    slots.ForEach([=, stride = planes.stride](const Sample& sample, size_t slot) {
      first[(sample.target == label) * stride + slot] += sample.weight;
    });
  }
  if (count_draws_) TallyDraws(slots, planes);
  return planes;
}

Planes SlotScan::TallyClasses(const Slots& slots) {
  const Planes planes = MakePlanes(cells_, labels_, slots.count);
  slots.ForEach([cells = planes.cells, stride = planes.stride](const Sample& sample, size_t slot) {
    cells[sample.target * stride + slot] += sample.weight;
  });
  if (count_draws_) TallyDraws(slots, planes);
  return planes;
}

void SlotScan::TallyJointly(std::span<const Sample> samples, std::span<KeyedPlanes> columns) {
  // The columns' slots lie side by side in the same planes.
  size_t slots = 0;
  bool bytes = true;
  for (const KeyedPlanes& column : columns) {
    slots += (column.planes.slots + 7) / 8 * 8;
    bytes = bytes && column.keys.width == 1;
  }
  const size_t stride = StrideFor(slots);
  int64_t* cells = joint_.Reserve(JointCellsPerSlot() * stride);
  for (KeyedPlanes& column : columns) {
    column.planes = {cells, stride, column.planes.slots, nullptr, min_leaf_};
    cells += (column.planes.slots + 7) / 8 * 8;
  }
  const auto run = [&](auto add) {
    bytes ? AddJointly<uint8_t>(samples, columns, add)
          : AddJointly<uint16_t>(samples, columns, add);
  };
  if (labels_ == 0) {
    return run([stride](Sample sample, int64_t* first, size_t key) {
      first[key] += sample.weight;
      first[stride + key] += sample.target;
    });
  }
  run([stride](Sample sample, int64_t* first, size_t key) {
    first[sample.target * stride + key] += sample.weight;
  });
  for (KeyedPlanes& column : columns.first(two_planes_ ? columns.size() : 0)) {
    column.planes.cells += stats_->classes[0].label * stride;
    column.planes.stride *= stats_->classes[1].label - stats_->classes[0].label;
  }
}

Planes SlotScan::CopyWithFirst(const Planes& planes, size_t slot) {
  const Planes copy = MakePlanes(reordered_, two_planes_ ? 2 : labels_, slot + 1);
  const auto rotate = [slot](const int64_t* from, int64_t* to) {
    to[0] = from[slot];
    std::copy_n(from, slot, to + 1);
  };
  for (size_t i = 0; i < (two_planes_ ? 2 : stats_->classes.size()); ++i) {
    const size_t plane = two_planes_ ? i : stats_->classes[i].label;
    rotate(planes.plane(plane), copy.plane(plane));
  }
  if (count_draws_) rotate(planes.draws, copy.draws);
  return copy;
}

SlotScore SlotScan::ScanReordered(const Planes& planes, std::span<const uint32_t> order) {
  const Planes reordered = MakePlanes(reordered_, 2, order.size());
  const auto move = [order](int64_t* from, int64_t* to) {
    for (const uint32_t slot : order) *to++ = std::exchange(from[slot], 0);
  };
  move(planes.plane(0), reordered.plane(0));
  move(planes.plane(1), reordered.plane(1));
  if (count_draws_) move(planes.draws, reordered.draws);
  return ScanTwo(reordered);
}

SlotScore SlotScan::ScanEntropy(const Planes& planes, double gain_to_beat) {
  double* const carries = carries_.Reserve(stats_->classes.size() * kKernelPadding);
  if (gain_to_beat > 0 && kernels_.bound_entropy(planes, *stats_, carries) < gain_to_beat) {
    for (const ClassWeight& entry : stats_->classes)
      std::fill_n(planes.plane(entry.label), planes.slots, 0);
    if (count_draws_) std::fill_n(planes.draws, planes.slots, 0);
    return {};
  }
  ClassSweep<EntropyTerms> sweep(*stats_, sides_.Reserve(2 * labels_));
  const int64_t most = (count_draws_ ? stats_->draws : stats_->weight) - min_leaf_;
  SlotScore best;
  int64_t left = 0;
  for (uint32_t slot = 0; slot < planes.slots; ++slot) {
    int64_t moved = 0;
    for (const ClassWeight& entry : stats_->classes) {
      const int64_t weight = std::exchange(planes.plane(entry.label)[slot], 0);
      if (weight != 0) sweep.Move(entry.label, weight);
      moved += weight;
    }
    left += count_draws_ ? std::exchange(planes.draws[slot], 0) : moved;
    if (moved == 0 || left < min_leaf_ || left > most) continue;
    if (const double score = sweep.Score(); score > best.score) best = {score, slot};
  }
  return best;
}

template <typename Terms>
SlotScore SlotScan::SweepSamples(const Slots& slots) {
  uint32_t* const ends = ends_.Reserve(slots.count);
  Sample* const sorted = sorted_.Reserve(slots.samples.size());
  std::fill_n(ends, slots.count, 0);
  slots.ForEach([=](const Sample&, size_t slot) { ++ends[slot]; });
  std::exclusive_scan(ends, ends + slots.count, ends, 0U);
  // The copy's row field holds the slot, so that one loop can run over all of them.
  slots.ForEach([=](const Sample& sample, size_t slot) {
    sorted[ends[slot]++] = {static_cast<uint32_t>(slot), sample.weight, sample.target};
  });
  if (count_draws_) {
    std::fill_n(ends, slots.count, 0);
    slots.ForEach([&](const Sample& s, size_t slot) { ends[slot] += bag_.draws[s.row]; });
    std::inclusive_scan(ends, ends + slots.count, ends);
  }

  ClassSweep<Terms> sweep(*stats_, sides_.Reserve(2 * labels_));
  const int64_t most = (count_draws_ ? stats_->draws : stats_->weight) - min_leaf_;
  SlotScore best;
  int64_t weight = 0;
  for (size_t i = 0; i + 1 < slots.samples.size(); ++i) {
    const uint32_t slot = sorted[i].row;
    sweep.Move(sorted[i].target, sorted[i].weight);
    weight += sorted[i].weight;
    const int64_t left = count_draws_ ? ends[slot] : weight;
    if (sorted[i + 1].row == slot || left < min_leaf_ || left > most) continue;
    if (const double score = sweep.Score(); score > best.score) best = {score, slot};
  }
  return best;
}

double SlotScan::Impurity(std::span<const Sample> samples, const NodeStats& stats) const {
  if (labels_ == 0) {
    return over_samples_.add_squares(samples, static_cast<double>(stats.sum) / stats.weight);
  }
  if (!entropy_) return stats.weight - SumOfSquares(stats) / stats.weight;
  double sum = Information(stats.weight);
  for (const ClassWeight& entry : stats.classes) sum -= Information(entry.weight);
  return sum;
}

}  // namespace hornbeam
