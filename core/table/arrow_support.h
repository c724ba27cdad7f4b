// What every use of Arrow shares: where its memory comes from, and its errors as absl::Status.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "arrow/memory_pool.h"
#include "arrow/result.h"
#include "arrow/status.h"

namespace hornbeam {

// The allocator that training uses, so that it can reuse what reading frees. Arrow's default one
// keeps tens of megabytes to itself.
inline arrow::MemoryPool* ArrowPool() { return arrow::system_memory_pool(); }

// Arrow fails here on what it was given to read, so all but a lack of memory is bad input.
inline absl::Status FromArrow(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string_view message = status.message();
  return {status.IsOutOfMemory() ? absl::StatusCode::kResourceExhausted
                                 : absl::StatusCode::kInvalidArgument,
          message.substr(0, message.find('\n'))};
}

template <typename T>
absl::StatusOr<T> FromArrow(arrow::Result<T> result) {
  if (!result.ok()) return FromArrow(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace hornbeam
