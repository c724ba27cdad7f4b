// Turns a forest's votes into probabilities that can be believed, without changing its choices.
//
// A class with the vote v gets a probability in proportion to (v + smoothing) ^ power. That rises
// with v, so the winner stays the winner. Smoothing keeps a class that no tree chose above zero,
// and the power undoes averaging's pull toward the middle.
#pragma once

#include <optional>
#include <span>

#include "core/model/scores.h"
#include "hornbeam/v1/summary.pb.h"

namespace hornbeam {

// The calibration with the least log loss on out-of-bag votes; nothing if there are too few.
std::optional<v1::Calibration> FitCalibration(const Outcomes& votes);

bool IsValid(const v1::Calibration& calibration);

// Replaces votes by probabilities, row by row. Large batches use the thread pool.
void Calibrate(const v1::Calibration& calibration, int classes, std::span<double> votes);

}  // namespace hornbeam
