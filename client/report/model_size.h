// How large a model is.
#pragma once

#include <cstdint>

#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

struct ModelSize {
  // Over all trees. A hybrid counts only the leaves that decide, which are its rules.
  int64_t leaves = 0;
  // Biases included.
  int64_t weights = 0;
};

inline ModelSize SizeOf(const v1::Model& model) {
  ModelSize size;
  for (const v1::Tree& tree : model.trees()) size.leaves += tree.rows_size();
  for (const v1::GateLeaf& leaf : model.gate().leaves()) size.leaves -= leaf.decides() ? 0 : 1;
  for (const v1::Layer& layer : model.network().layers()) {
    size.weights += layer.weights_size() + layer.bias_size();
  }
  return size;
}

}  // namespace hornbeam
