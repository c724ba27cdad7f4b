// What this process uses now.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <fstream>

namespace hornbeam {

inline int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace hornbeam
