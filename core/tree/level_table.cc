#include "core/tree/level_table.h"

#include <algorithm>
#include <utility>

namespace hornbeam {
namespace {

constexpr size_t kMostClasses = 32;
constexpr size_t kMostCells = size_t{1} << 20;

}  // namespace

void LevelTable::StartNode(const NodeStats& stats) {
  stats_ = &stats;
  classes_.assign(stats.classes.begin(), stats.classes.end());
  if (classes_.size() > kMaxLevelOrders) {
    std::ranges::sort(classes_, {},
                      [](const ClassWeight& c) { return std::pair(-c.weight, c.label); });
  }
  width_ = (classes_.size() + 7) / 8 * 8;
  IndexLabels(classes_, index_of_label_);
}

// Unlike the number of slots, nothing here depends on the CPU.
bool LevelTable::Suits(const Slots& slots) const {
  return classes_.size() <= kMostClasses &&
         std::min(slots.key_span, slots.samples.size()) * width_ <= kMostCells;
}

size_t LevelTable::Fill(const Slots& slots) {
  int64_t* const cells = cells_.Reserve(slots.count * width_);
  uint8_t* const occupied = occupied_.Reserve(slots.count);
  slots.ForEach([=, width = width_, index_of = index_of_label_.data()](Sample sample, size_t slot) {
    cells[slot * width + index_of[sample.target]] += sample.weight;
    occupied[slot] = 1;
  });
  uint32_t* const present = slots_.Reserve(slots.count);
  size_t levels = 0;
  for (uint32_t slot = 0; slot < slots.count; ++slot) {
    present[levels] = slot;
    levels += std::exchange(occupied[slot], 0);
  }
  double* weights = weights_.Reserve(levels * width_);
  for (const uint32_t slot : std::span(present, levels)) {
    for (int64_t& cell : std::span(cells + slot * width_, width_))
      *weights++ = std::exchange(cell, 0);
  }
  return levels_ = levels;
}

SlotScore LevelTable::ScanOrders(uint32_t level_mask, int64_t min_leaf, uint32_t* order) {
  const LevelOrders orders = {.classes = classes_,
                              .node_weight = stats_->weight,
                              .min_leaf = min_leaf,
                              .slots = {slots_.data(), levels_},
                              .slot_mask = level_mask,
                              .weights = weights_.data(),
                              .width = width_,
                              .places = places_.Reserve(levels_ * kMaxLevelOrders)};
  const OrderScore best = kernels_.scan_orders(orders);
  if (best.score < 0) return {};
  size_t left = 0, right = levels_;
  for (size_t level = 0; level < levels_; ++level) {
    const size_t goes_left =
        orders.places[level * kMaxLevelOrders + best.order] <= best.last_left ? 1 : 0;
    order[left] = order[right - 1] = orders.slots[level];
    left += goes_left;
    right -= 1 - goes_left;
  }
  return {best.score, static_cast<uint32_t>(left - 1)};
}

Slots LevelTable::StandIns(const Slots& slots) {
  stand_ins_.clear();
  stand_in_slots_.clear();
  for (size_t level = 0; level < levels_; ++level) {
    for (size_t i = 0; i < classes_.size(); ++i) {
      ForEachSampleWeight(static_cast<int64_t>(weights_.data()[level * width_ + i]),
                          [&](uint32_t weight) {
                            stand_ins_.push_back({0, weight, classes_[i].label});
                            stand_in_slots_.push_back(slots_.data()[level]);
                          });
    }
  }
  return {stand_ins_, slots.count, slots.key_span, stand_in_slots_.data()};
}

}  // namespace hornbeam
