#include "worker/memory.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace hornbeam {
namespace {

// A file that is absent, or says "max", sets no limit.
void LowerToLimits(const std::filesystem::path& root, std::filesystem::path group, const char* file,
                   int64_t& limit) {
  for (group = group.relative_path();; group = group.parent_path()) {
    if (int64_t bytes = 0; std::ifstream(root / group / file) >> bytes) {
      limit = std::min(limit, bytes);
    }
    if (group.empty()) return;
  }
}

}  // namespace

int64_t MemoryLimitBytes() {
  int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/path" under cgroup v2, "9:memory:/path" under v1.
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    if (parts[1].empty()) {
      LowerToLimits("/sys/fs/cgroup", parts[2], "memory.max", limit);
    } else if (parts[1] == "memory") {
      LowerToLimits("/sys/fs/cgroup/memory", parts[2], "memory.limit_in_bytes", limit);
    }
  }
  return limit;
}

}  // namespace hornbeam
