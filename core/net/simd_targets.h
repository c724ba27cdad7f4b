// Which Highway targets the network kernels are built for. Include it before any of Highway.
#pragma once

// The kernels keep vectors in arrays, which SVE and RVV do not allow, and gain nothing from the
// x86 targets named here.
#define HWY_DISABLED_TARGETS                                                                   \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2)
