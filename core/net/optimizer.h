// Moves an MLP's weights by a step's gradient.
//
// An indicator's row, with its momentum and decay, moves only in steps whose rows set it.
//
// The weights that are scored and kept are an average over about the latest eighth of the steps.
// Averaging cancels the noise of single steps, as a falling learning rate would, but needs no
// schedule and so suits a run that may stop at any epoch.
#pragma once

#include "core/net/gradient.h"
#include "core/net/recipe.h"
#include "core/net/training_state.h"

namespace hornbeam {

// Applies the gradient of the state's next step to one of `slices` disjoint parts of the weights.
// `slices` is a power of two. Parts may run side by side, and how they are cut changes no bit.
void UpdateSlice(const Recipe& recipe, const GradientSum& gradient, size_t slice, size_t slices,
                 TrainingState& state);

// Counts the step, once every slice is updated.
void FinishStep(const GradientSum& gradient, TrainingState& state);

}  // namespace hornbeam
