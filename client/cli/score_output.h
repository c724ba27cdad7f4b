// Scores as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "client/cli/output.h"
#include "hornbeam/v1/summary.pb.h"

namespace hornbeam {

// `rows` and each of the task's scores; null where one is undefined.
Json ScoresJson(const v1::Scores& scores, bool classification);

struct ScoreColumn {
  std::string heading;
  const v1::Scores* scores = nullptr;
};

// A row for each score that any column has.
std::string ScoreTable(const std::vector<ScoreColumn>& columns);

}  // namespace hornbeam
