// Decides which of the nodes that can be split are split next.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <queue>
#include <vector>

#include "hornbeam/v1/options.pb.h"

namespace hornbeam {

// All that are waiting; or, under a limit on leaves, the one that gains most and still fits.
class SplitQueue {
 public:
  struct Entry {
    uint32_t node;
    uint32_t column;
    uint32_t children;
    double gain;

    bool operator<(const Entry& other) const {
      return gain != other.gain ? gain < other.gain : node > other.node;
    }
  };

  SplitQueue(const v1::TreeOptions& options, int64_t leaves) {
    if (options.has_max_leaves()) spare_leaves_ = options.max_leaves() - leaves;
  }

  void Push(const Entry& entry) { waiting_.push(entry); }

  // By ascending node. Empty when the tree is done.
  std::vector<Entry> Take() {
    std::vector<Entry> taken;
    for (; !waiting_.empty() && (!spare_leaves_ || taken.empty()); waiting_.pop()) {
      if (spare_leaves_) {
        if (waiting_.top().children - 1 > *spare_leaves_) continue;
        *spare_leaves_ -= waiting_.top().children - 1;
      }
      taken.push_back(waiting_.top());
    }
    std::ranges::sort(taken, {}, &Entry::node);
    return taken;
  }

 private:
  std::optional<int64_t> spare_leaves_;
  std::priority_queue<Entry> waiting_;
};

}  // namespace hornbeam
