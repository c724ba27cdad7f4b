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

// Sets index_of[label] to each class's position.
inline void IndexLabels(std::span<const ClassWeight> classes, std::vector<uint32_t>& index_of) {
  for (size_t i = 0; i < classes.size(); ++i) {
    if (classes[i].label >= index_of.size()) index_of.resize(classes[i].label + 1);
    index_of[classes[i].label] = i;
  }
}

struct NodeStats {
  // The class whose weight stands for the sum, where there are no more than two.
  uint32_t second_label() const { return classes.empty() ? 0 : classes[1].label; }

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
