#include "core/tree/node_stats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace hornbeam {

void Summarizer::Summarize(std::span<const Sample> samples, NodeStats& stats) {
  int64_t weight = 0, sum = 0;
  stats.classes.resize(0);
  if (totals_.empty()) {
    const SampleTotals totals = kernels_->add_up(samples);
    weight = totals.weight;
    sum = totals.target;
  } else if (totals_.size() <= 2) {
    const SampleTotals totals = kernels_->add_up(samples);
    weight = totals.weight;
    const int64_t second = totals.weight_of_ones;
    if (second < weight) stats.classes.push_back({0, weight - second});
    if (second > 0) stats.classes.push_back({1, second});
  } else {
    SumClasses(samples, stats);
    for (const ClassWeight& entry : stats.classes) weight += entry.weight;
  }
  stats.weight = stats.draws = weight;
  stats.sum = sum;
  if (!bag_->draws.empty()) {
    stats.draws = 0;
    for (const Sample& sample : samples) stats.draws += bag_->draws[sample.row];
  }
}

void Summarizer::SumClasses(std::span<const Sample> samples, NodeStats& stats) {
  int64_t* const totals = totals_.data();
  if (totals_.size() <= 64) {
    uint64_t present = 0;
    // Runs of one class would queue up on one total, so a long list takes turns between four.
    if (samples.size() >= 4 * totals_.size() + 32) {
      std::array<std::array<int64_t, 4>, 64> turns;
      std::fill_n(turns.begin(), totals_.size(), std::array<int64_t, 4>{});
      for (; samples.size() >= 4; samples = samples.subspan(4)) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; ++i) turns[samples[i].target][i] += samples[i].weight;
      }
      for (size_t label = 0; label < totals_.size(); ++label) {
        totals[label] = std::reduce(turns[label].begin(), turns[label].end());
        present |= static_cast<uint64_t>(totals[label] != 0) << label;
      }
    }
    for (const Sample& sample : samples) {
      present |= uint64_t{1} << sample.target;
      totals[sample.target] += sample.weight;
    }
    for (; present != 0; present &= present - 1) {
      const uint32_t label = std::countr_zero(present);
      stats.classes.push_back({label, std::exchange(totals[label], 0)});
    }
    return;
  }
  for (const Sample& sample : samples) {
    if (totals[sample.target] == 0) stats.classes.push_back({static_cast<uint32_t>(sample.target)});
    totals[sample.target] += sample.weight;
  }
  std::ranges::sort(stats.classes, {}, &ClassWeight::label);
  for (ClassWeight& entry : stats.classes) entry.weight = std::exchange(totals[entry.label], 0);
}

}  // namespace hornbeam
