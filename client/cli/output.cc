#include "client/cli/output.h"

#include <fnmatch.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "core/table/value_format.h"
#include "core/util/atomic_file.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

struct Terminal {
  absl::Mutex mutex;
  std::string status_line ABSL_GUARDED_BY(mutex);
};

Terminal& TheTerminal() {
  static auto* const terminal = new Terminal;
  return *terminal;
}

void WriteToStderr(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

// `input` may be a file, standard input, a folder of parts or a glob.
bool IsPartOf(const std::string& path, const std::string& input) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  const fs::path file = fs::absolute(path, ignored).lexically_normal();
  const fs::path pattern = fs::absolute(input, ignored).lexically_normal();
  return fs::equivalent(file, input == "-" ? "/dev/stdin" : input, ignored) ||
         fs::equivalent(file.parent_path(), input, ignored) ||
         fnmatch(pattern.c_str(), file.c_str(), FNM_PATHNAME) == 0;
}

}  // namespace

absl::Status Print(std::string_view text) {
  if (text.empty()) return absl::OkStatus();
  if (std::fwrite(text.data(), text.size(), 1, stdout) == 1 && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(
      absl::StrCat("cannot write to standard output: ", std::generic_category().message(errno)));
}

std::string JsonText(const Json& json, int indent) {
  // ASCII only, so that no character of a user's text can drive a terminal.
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

absl::Status PrintJson(const Json& result) { return Print(JsonText(result, 2) + "\n"); }

absl::Status PrintTo(const std::string& path, std::string_view text) {
  return path.empty() || path == "-" ? Print(text) : WriteFile(path, text);
}

void Notice(std::string_view line) {
  Terminal& terminal = TheTerminal();
  const absl::MutexLock lock(terminal.mutex);
  WriteToStderr(absl::StrCat(terminal.status_line.empty() ? "" : kEraseLine, TerminalSafe(line),
                             "\n", terminal.status_line));
}

void SetStatusLine(std::string_view line) {
  Terminal& terminal = TheTerminal();
  const absl::MutexLock lock(terminal.mutex);
  if (line.empty() && terminal.status_line.empty()) return;
  terminal.status_line = TerminalSafe(line);
  WriteToStderr(absl::StrCat(kEraseLine, terminal.status_line));
}

bool NoticesGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

absl::Status CheckOutputPath(const std::string& path, std::initializer_list<std::string> inputs) {
  if (path.empty() || path == "-") return absl::OkStatus();
  for (const std::string& input : inputs) {
    if (IsPartOf(path, input)) {
      return BadInput("-o ", path, " would replace a file that this command reads");
    }
  }
  return CheckWritable(path);
}

absl::Status CheckTextOutputName(const std::string& path, std::string_view written_as) {
  for (const char* extension : {".csv", ".jpg", ".parquet", ".pdf", ".png", ".svg", ".xlsx"}) {
    if (!absl::EndsWithIgnoreCase(path, extension)) continue;
    return BadInput("-o ", path, ": this command writes ", written_as, ", not ", extension);
  }
  return absl::OkStatus();
}

}  // namespace hornbeam
