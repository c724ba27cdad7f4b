// Adds up class weights over every subtree of a tree, in one pass from its last node to its first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hornbeam {

// The subtrees that await their parent. Each keeps only the classes that it holds, so hundreds of
// classes cost little.
template <typename Weight>
class ClassStack {
 public:
  struct Entry {
    uint32_t label;
    Weight weight;
  };

  explicit ClassStack(int classes) : position_(classes) {}

  // Starts a leaf.
  void Push() { starts_.push_back(entries_.size()); }

  // Adds to the top subtree.
  void Add(uint32_t label, const Weight& weight) {
    if (!AddBefore(entries_.size(), label, weight)) entries_.push_back({label, weight});
  }

  // Makes one subtree of the top `children`.
  void Join(uint32_t children) {
    starts_.resize(starts_.size() - children + 1);
    size_t kept = starts_.back();
    for (size_t i = kept; i < entries_.size(); ++i) {
      if (!AddBefore(kept, entries_[i].label, entries_[i].weight)) entries_[kept++] = entries_[i];
    }
    entries_.resize(kept);
  }

  // One entry a class, in an order that depends on the tree alone.
  std::span<const Entry> top() const { return std::span(entries_).subspan(starts_.back()); }

 private:
  // Adds to the top subtree's entry for `label` if it has one before `end`. If not, expects one
  // at `end`.
  bool AddBefore(size_t end, uint32_t label, const Weight& weight) {
    size_t& at = position_[label];
    if (at >= starts_.back() && at < end && entries_[at].label == label) {
      entries_[at].weight += weight;
      return true;
    }
    at = end;
    return false;
  }

  std::vector<Entry> entries_;
  std::vector<size_t> starts_;
  // Where each class was last put. It is checked before use, so it is never cleared.
  std::vector<size_t> position_;
};

}  // namespace hornbeam
