// How much memory this process may have.
#pragma once

#include <cstdint>

namespace hornbeam {

// The least of the machine's memory and the limits of the process's cgroup and those above it.
int64_t MemoryLimitBytes();

}  // namespace hornbeam
