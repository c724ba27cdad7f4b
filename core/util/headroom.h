// Keeps sums and differences of values near the largest double from overflowing.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace hornbeam {

// Scales by a power of two, which changes no rounding, and leaves ordinary values as they are.
class Headroom {
 public:
  // Makes room for values of this size. Comes before any scaling.
  void Cover(double value) {
    if (std::abs(value) > 0x1p512) scale_ = 0x1p-512;
  }

  double Shrink(double value) const { return value * scale_; }
  // A result that no double holds becomes the nearest that one does.
  double Restore(double shrunk) const { return std::clamp(shrunk / scale_, -DBL_MAX, DBL_MAX); }

 private:
  double scale_ = 1;
};

}  // namespace hornbeam
