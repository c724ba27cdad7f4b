// The page that shows one model, and its charts.
#pragma once

#include <optional>
#include <string>

#include "client/report/page.h"
#include "client/report/tree_text.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

// Training and validation score against size, with the kept size marked. Nothing for a lone leaf.
std::optional<XyChart> OverfittingChart(const v1::PruningReport& report);

// Loss, or a perceptron's accuracy, against the epoch, with the kept epoch marked.
XyChart LearningChart(const v1::Network& network);

// `view` is null if the model has no tree. `tree_number` is its place in a forest, from 1.
std::string ModelPage(const v1::Model& model, const TreeView* view, int tree_number);

}  // namespace hornbeam
