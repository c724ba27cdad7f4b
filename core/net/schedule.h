// Which rows each step learns from. It depends on the table and the options alone.
//
// Vocabulary:
//   step         one mini-batch, and one update of the weights
//   micro-batch  a step's rows in one lane; their gradient is a leaf of the step's sum
//   lane         one of the 1, 2, 4, 8 or 16 parts of every step, which can run side by side
//   group        a few megabytes of rows, which a run of consecutive steps uses up
//   block        the rows of one lane in one group
//   share        the blocks that one worker holds: a range of lanes in a range of groups
//
// A seeded permutation deals the rows into blocks once. An epoch goes through the groups in turn,
// with each block's rows in a fresh order. Its steps differ in size by a few rows at most, so none
// is so small that its gradient is mostly noise.
#pragma once

#include <cstdint>

#include "hornbeam/v1/network_tasks.pb.h"

namespace hornbeam {

// Positions from `begin` up to, but not including, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  // The given one of `parts` nearly equal, consecutive parts.
  Range Part(int64_t part, int64_t parts) const {
    return {begin + size() * part / parts, begin + size() * (part + 1) / parts};
  }
};

class Schedule {
 public:
  struct Sizes {
    int64_t training_rows;
    int64_t validation_rows;
    int64_t batch_size;
    // What one row costs a worker that holds it.
    int64_t row_bytes;
  };

  explicit Schedule(const Sizes& sizes);

  int lanes() const { return lanes_; }
  int groups() const { return groups_; }
  int64_t steps_per_epoch() const { return steps_; }
  int64_t largest_micro_batch() const;
  // Enough for the training and validation rows of any one block.
  int64_t block_bytes() const;

  // Steps count from 0, through all epochs.
  int GroupAt(int64_t step) const;
  // `step` and those that follow it in its group.
  int64_t StepsLeftInGroup(int64_t step) const;
  int64_t RowsAt(int64_t step) const;
  // Positions within the block, in this epoch's order.
  Range MicroBatch(int64_t step, int lane) const;

  int Block(int group, int lane) const { return group * lanes_ + lane; }
  // Positions in the permutations that deal the rows.
  Range TrainingRows(int group, int lane) const;
  Range ValidationRows(int group, int lane) const;

  v1::NetworkShare Everything() const;
  // Whether the share exists and its lanes are a whole subtree of a step's sum.
  bool Allows(const v1::NetworkShare& share) const;

 private:
  Range GroupSteps(int group) const { return Range{0, steps_}.Part(group, groups_); }

  Sizes sizes_;
  int64_t steps_;
  int lanes_;
  int groups_;
};

inline bool HoldsGroup(const v1::NetworkShare& share, int group) {
  return group >= share.group_begin() && group < share.group_end();
}
inline int LaneCount(const v1::NetworkShare& share) {
  return share.lane_end() - share.lane_begin();
}
inline int BlockCount(const v1::NetworkShare& share) {
  return LaneCount(share) * (share.group_end() - share.group_begin());
}

}  // namespace hornbeam
