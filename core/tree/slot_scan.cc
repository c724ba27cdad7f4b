#include "core/tree/slot_scan.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/tree/class_sweep.h"

namespace hornbeam {
namespace {

// A plane for every class pays while it has at most this many cells for each sample, and fits.
constexpr size_t kMaxCellsPerSample = 32;
constexpr size_t kMaxCells = size_t{1} << 20;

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
  if (!two_planes_) {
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
  if (two_planes_) {
    return ScanTwo(TallyTwo(slots, stats_->classes.empty() ? 0 : stats_->classes[1].label));
  }
  // The two ways may round weighted sums differently, so the choice rests on nothing that depends
  // on the CPU, as the number of slots does.
  const size_t width = std::min(slots.key_span, slots.samples.size());
  if (stats_->classes.size() * width > kMaxCellsPerSample * slots.samples.size() ||
      labels_ * width > kMaxCells) {
    return entropy_ ? SweepSamples<EntropyTerms>(slots) : GiniGain(SweepSamples<GiniTerms>(slots));
  }
  const Planes planes = TallyClasses(slots);
  if (entropy_) return ScanEntropy(planes);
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
  // An odd number of cache lines keeps the planes out of each other's cache sets.
  const size_t stride = (((slots + 7) / 8) | 1) * 8;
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

SlotScore SlotScan::ScanEntropy(const Planes& planes) {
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
