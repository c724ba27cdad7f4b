// The totals of a node's samples.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/tree/bag.h"
#include "core/tree/sample_kernels.h"

namespace hornbeam {

struct ClassWeight {
  uint32_t label;
  int64_t weight;
};

struct NodeStats {
  int64_t draws = 0;
  int64_t weight = 0;
  // Regression: the sum of the samples' targets.
  int64_t sum = 0;
  // Classification: the classes present, ascending.
  absl::InlinedVector<ClassWeight, 2> classes;
};

// Takes time in proportion to the samples, however many classes the table has.
class Summarizer {
 public:
  explicit Summarizer(const Bag& bag) : bag_(&bag), totals_(bag.targets->classes) {}

  void Summarize(std::span<const Sample> samples, NodeStats& stats);

 private:
  void SumClasses(std::span<const Sample> samples, NodeStats& stats);

  const SampleKernels* kernels_ = &SampleKernels::Get();
  const Bag* bag_;
  // By class; all zero between calls.
  std::vector<int64_t> totals_;
};

}  // namespace hornbeam
