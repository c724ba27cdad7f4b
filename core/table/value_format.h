// Values as text for people, and back. Nothing here depends on the locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/table/column.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// The shortest text that reads back as `value`: 0.1, 20180130, 1e-30, inf.
std::string FormatNumber(double value);
void AppendNumber(double value, std::string& out);

// ISO 8601 in UTC, with no more parts than it needs: 2007-11-11, 2007-11-11 08:30:00.25.
std::string FormatTimestamp(int64_t ticks, int64_t ticks_per_second);

// A value of an integer or timestamp column, or a category's code.
std::string FormatInteger(const v1::ColumnSpec& spec, int64_t value);

// One cell of a column of any type. A missing value is "missing" and an unseen category "unseen".
std::string FormatValue(const v1::ColumnSpec& spec, const Column& column, size_t row);

// Reads `text` as a cell of `spec` would be read at prediction, into a column of one row. An unseen
// category gets the code levels_size().
absl::StatusOr<Column> ParseValue(const v1::ColumnSpec& spec, std::string_view text);

// `text` with control characters, direction overrides and bytes that are not UTF-8 written as
// escapes (\n, \x1b, \u202e), so that it stays on one line and cannot drive a terminal.
std::string TerminalSafe(std::string_view text);

// For messages: TerminalSafe text in double quotes, cut short if it is long.
std::string Quoted(std::string_view text);
// 12,345.
std::string Count(int64_t count);
// "1 leaf", "2 leaves". `plural` is `singular` with an s unless given.
std::string Count(int64_t count, std::string_view singular, std::string_view plural = "");

}  // namespace hornbeam
