// Lets a caller break off long arithmetic.
#pragma once

#include "absl/functional/function_ref.h"

namespace hornbeam {

// Asked between matrix products, on any thread. Once it has said yes it must keep saying so, and
// what the call that took it has written or returned means nothing.
using Stop = absl::FunctionRef<bool()>;

inline bool NeverStop() { return false; }

}  // namespace hornbeam
