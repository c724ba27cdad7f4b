// Early returns for absl::Status, and the codes that Hornbeam uses.
//
// InvalidArgument, NotFound and OutOfRange mean bad input or usage (exit status 2); every other
// code is a failure (exit status 1). A message is one line for the user that names the file, row,
// column or flag at fault.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define HB_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status hb_status = (expression); !hb_status.ok()) return hb_status; \
  } while (false)

#define HB_JOIN_TOKENS(a, b) a##b
#define HB_JOIN(a, b) HB_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define HB_ASSIGN_OR_RETURN(target, ...)                                                \
  auto HB_JOIN(hb_result, __LINE__) = (__VA_ARGS__);                                    \
  if (!HB_JOIN(hb_result, __LINE__).ok()) return HB_JOIN(hb_result, __LINE__).status(); \
  target = *std::move(HB_JOIN(hb_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace hornbeam {

// An error for input that the user can mend.
template <typename... Parts>
absl::Status BadInput(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// `status` with "context: " before its message.
inline absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace hornbeam
