// Sanitizer builds keep their assertions, and Abseil's headers then call a debugging hook that the
// prebuilt library leaves out.
#include "absl/synchronization/mutex.h"

#ifndef NDEBUG
void absl::Mutex::Dtor() {}
#endif
