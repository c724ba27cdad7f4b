// Counts, shares, scores, times and sizes, rounded for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hornbeam/v1/options.pb.h"

#include "core/table/value_format.h"

namespace hornbeam {

// These three give "-" for NaN. A percentage is 0 or 100 only if the share is.
std::string Percent(double share, int decimals = 1);
// To four significant digits or a whole number, whichever says more: 0.01235, 49,056.
std::string Rounded(double value);
// Accuracy as a percentage, and other metrics as numbers.
std::string ScoreText(v1::Metric metric, double score);
// A gap between two scores: for accuracy, in percentage points.
std::string DifferenceText(v1::Metric metric, double difference);

// "12 ms", "3.4 s", "2 min 5 s", "1 h 20 min".
std::string Seconds(double seconds);

}  // namespace hornbeam
