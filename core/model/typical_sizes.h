// How large the numbers were that a model learned from.
#pragma once

#include <vector>

#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// For each feature, the rough size of a typical value, or 0 if the model does not show it. The
// model must have passed ValidateModel.
std::vector<double> TypicalSizes(const v1::Model& model);

}  // namespace hornbeam
