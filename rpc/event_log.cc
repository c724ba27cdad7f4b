#include "rpc/event_log.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/time/clock.h"

namespace hornbeam {
namespace {

std::atomic<bool> enabled = false;

bool IsBareWord(std::string_view value) {
  return std::ranges::all_of(
      value, [](char c) { return absl::ascii_isgraph(c) && c != '"' && c != '=' && c != '\\'; });
}

}  // namespace

void EnableEventLog() { enabled = true; }

void LogEvent(std::string_view event, std::initializer_list<LogField> fields) {
  if (!enabled) return;
  std::string line = absl::StrCat(
      "time=", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
      " event=", event);
  for (const LogField& field : fields) {
    if (field.value.empty()) continue;
    absl::StrAppend(&line, " ", field.name, "=",
                    IsBareWord(field.value) ? field.value
                                            : absl::StrCat("\"", absl::CEscape(field.value), "\""));
  }
  line.push_back('\n');
  std::fputs(line.c_str(), stderr);
}

}  // namespace hornbeam
