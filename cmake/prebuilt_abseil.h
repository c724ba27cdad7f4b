// Included first in sanitizer builds. Abseil's containers change their layout under a sanitizer
// and would then disagree with the prebuilt libraries.
#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_HWADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
