// The log of a coordinator or a worker: one line an event on standard error, in logfmt.
//
//   time=2027-01-04T12:00:00.000Z event=worker_lost worker=3 attempts=2
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace hornbeam {

struct LogField {
  template <typename Value>
  LogField(std::string_view name, const Value& value) : name(name), value(absl::StrCat(value)) {}

  std::string_view name;
  std::string value;
};

// The log is silent until this is called, as it should be inside `train`.
void EnableEventLog();

// A field with an empty value is left out.
void LogEvent(std::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace hornbeam
