// Tells apart machines that would train a network to different bits.
#pragma once

#include <cstdint>

namespace hornbeam {

// A hash of a small fixed gradient and of the kernels that this CPU selects. Worked out once.
uint64_t ArithmeticProbe();

}  // namespace hornbeam
