#include "core/tree/slots.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>

namespace hornbeam {
namespace {

// Sorts each key with its position in the bits below it.
template <typename Packed>
size_t SlotsBySorting(std::span<const uint32_t> keys, uint32_t least, Packed* packed,
                      uint32_t* slots) {
  const int shift = std::bit_width(keys.size() - 1);
  for (size_t i = 0; i < keys.size(); ++i) packed[i] = (Packed{keys[i] - least} << shift) | i;
  hwy::VQSort(packed, keys.size(), hwy::SortAscending());
  const Packed position_mask = (Packed{1} << shift) - 1;
  Packed previous = 0;
  uint32_t slot = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    slot += (packed[i] ^ previous) > position_mask ? 1 : 0;
    previous = packed[i];
    slots[packed[i] & position_mask] = slot;
  }
  return slot + 1;
}

}  // namespace

Slots SlotMapper::Map(std::span<const Sample> samples, std::span<const uint32_t> keys,
                      KeyRange range) {
  const size_t count = keys.size();
  const size_t span = size_t{range.most} - range.least + 1;
  if (span <= std::max<size_t>(2 * count, 16)) {
    return {.samples = samples,
            .count = span,
            .key_span = span,
            .of_sample = keys.data(),
            .base = range.least};
  }
  uint32_t* const slots = slots_.Reserve(count);
  size_t slot_count = count;
  if (count <= kernels_.few_keys) {
    kernels_.count_smaller(keys.data(), count, slots);
  } else if (span <= 256 * count) {
    slot_count = kernels_.count_distinct(keys.data(), count, range,
                                         marks_.Reserve(std::min(span, 16 * count)),
                                         wide_.Reserve(span / 32), slots);
  } else if (std::bit_width(span - 1) + std::bit_width(count - 1) <= 32) {
    slot_count = SlotsBySorting(keys, range.least, narrow_.Reserve(count), slots);
  } else {
    slot_count = SlotsBySorting(keys, range.least, wide_.Reserve(count), slots);
  }
  return {.samples = samples,
          .count = slot_count,
          .key_span = span,
          .of_sample = slots,
          .keys = keys.data()};
}

}  // namespace hornbeam
