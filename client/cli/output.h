// What commands print: results on standard output, everything else on standard error.
#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hornbeam {

// Keeps its keys in the order given.
using Json = nlohmann::ordered_json;

// Writes `text` as it is: pass users' names and values through TerminalSafe first.
absl::Status Print(std::string_view text);
absl::Status PrintJson(const Json& result);
// On one line, unless `indent` is given.
std::string JsonText(const Json& json, int indent = -1);

// Writes a result to the file `path` atomically, or prints it if `path` is empty or "-".
absl::Status PrintTo(const std::string& path, std::string_view text);

// Writes one line to standard error, through TerminalSafe. Thread-safe.
void Notice(std::string_view line);

// Shows `line` at the foot of a terminal, below any notices, until it is replaced. An empty line
// removes it. Requires NoticesGoToTerminal(). Thread-safe.
void SetStatusLine(std::string_view line);
bool NoticesGoToTerminal();

// Refuses an output path that is one of the command's own inputs, or that cannot be written.
absl::Status CheckOutputPath(const std::string& path, std::initializer_list<std::string> inputs);

// Refuses a name that promises a picture or a table for output that is `written_as` something else.
absl::Status CheckTextOutputName(const std::string& path, std::string_view written_as);

}  // namespace hornbeam
