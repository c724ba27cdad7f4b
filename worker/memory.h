// How much memory this process has, and how much it uses.
#pragma once

#include <cstdint>

namespace hornbeam {

// The least of the machine's memory and the limits of the process's cgroup and those above it.
int64_t MemoryLimitBytes();

int64_t ResidentBytes();

}  // namespace hornbeam
