#include "core/model/hybrid_gate.h"

#include <algorithm>
#include <vector>

#include "core/table/table.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {

absl::Status ValidateGate(const v1::Tree& tree, const v1::HybridGate& gate) {
  if (gate.leaves_size() == tree.rows_size()) return absl::OkStatus();
  return BadInput("malformed hybrid: its gate does not match its tree");
}

void ApplyGate(const TreeIndex& tree, const v1::HybridGate& gate, std::span<const Column> features,
               std::span<double> votes) {
  constexpr size_t kBlockRows = 4096;
  const size_t width = std::max(ClassCount(tree.schema()), 1), rows = votes.size() / width;
  std::vector<std::vector<double>> rule_votes(tree.size());
  for (uint32_t node = 0; node < tree.size(); ++node) {
    if (tree.is_leaf(node) && gate.leaves(tree.leaves_before(node)).decides()) {
      rule_votes[node] = tree.Vote(node);
    }
  }
  ParallelFor((rows + kBlockRows - 1) / kBlockRows, [&](size_t block) {
    for (size_t row = block * kBlockRows; row < std::min(rows, (block + 1) * kBlockRows); ++row) {
      std::ranges::copy(rule_votes[tree.LeafOf(features, row)], &votes[row * width]);
    }
  });
}

}  // namespace hornbeam
