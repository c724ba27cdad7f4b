// Runs many short rounds of parallel work without going back to the thread pool between them.
#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace hornbeam {

// A round calls work(0) to work(items - 1), side by side, and then `again` alone. Rounds repeat
// until it returns false.
//
// A thread keeps to the same items from round to round, so their data stays in its cache, but takes
// on any item that nobody has started. Rounds therefore go on however few threads turn up.
void RunRounds(size_t items, absl::FunctionRef<void(size_t)> work, absl::FunctionRef<bool()> again);

}  // namespace hornbeam
