// What training ends with: the model's honest score, what training decided and what mattered.
#pragma once

#include <string>

#include "client/cli/output.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

std::string TrainingText(const v1::Model& model);
Json TrainingJson(const v1::Model& model);

}  // namespace hornbeam
