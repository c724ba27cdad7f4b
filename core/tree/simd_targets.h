// Include before Highway. Leaves out the instruction sets that would add build time and no speed.
#pragma once

#define HWY_DISABLED_TARGETS                                                                       \
  (HWY_AVX10_2 | HWY_AVX3_SPR | HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_SSE4 | HWY_SSSE3 | HWY_ALL_SVE | \
   HWY_RVV)
