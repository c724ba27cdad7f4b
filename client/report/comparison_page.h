// The page that `compare` writes.
#pragma once

#include <string>

#include "client/report/boundary.h"
#include "client/report/comparison.h"

namespace hornbeam {

// `boundaries` is null if no two columns can be drawn.
std::string ComparisonPage(const Comparison& comparison, const BoundaryDrawer* boundaries);

}  // namespace hornbeam
