// Puts a node's samples in the order of one column, without moving them: each gets a slot.
#pragma once

#include <cstdint>
#include <span>

#include "core/tree/bag.h"
#include "core/tree/ranked_column.h"
#include "core/tree/scratch.h"

namespace hornbeam {

// Slots rise with keys, and equal keys share one.
struct Slots {
  std::span<const Sample> samples;
  size_t count = 0;
  // The range of the keys. Unlike `count`, it does not depend on the CPU.
  size_t key_span = 0;
  // The slot of sample i is of_sample[i] - base. If that is null, it is its row's key in `column`.
  const uint32_t* of_sample = nullptr;
  uint32_t base = 0;
  KeyView column;
  // Each sample's key, or null if that is its slot + base.
  const uint32_t* keys = nullptr;

  // Calls body(sample, slot) for every sample in order.
  template <typename Body>
  void ForEach(Body body) const {
    if (of_sample != nullptr) {
      const uint32_t* slot = of_sample;
      const uint32_t first = base;
#pragma GCC unroll 2
      for (const Sample& sample : samples) body(sample, size_t{*slot++ - first});
      return;
    }
    column.Visit([&body, samples = samples](auto key_of) {
#pragma GCC unroll 2
      for (const Sample& sample : samples) body(sample, size_t{key_of(sample.row)});
    });
  }
};

// Picks the cheapest way to slots for the number of keys and their range. There are never more
// than twice as many slots as keys, or 16.
class SlotMapper {
 public:
  // The result is valid while `keys` is, until the next call. `keys` must be padded.
  Slots Map(std::span<const Sample> samples, std::span<const uint32_t> keys, KeyRange range);

 private:
  const SplitKernels& kernels_ = SplitKernels::Get();
  Scratch<uint32_t> slots_;
  Scratch<uint8_t> marks_;
  Scratch<uint32_t> narrow_;
  Scratch<uint64_t> wide_;
};

}  // namespace hornbeam
