#include "core/net/schedule.h"

#include <algorithm>
#include <bit>

#include "core/net/kernels.h"

namespace hornbeam {
namespace {

// With fewer rows, writing and merging a gradient costs too much beside computing it.
constexpr int64_t kMicroBatchRows = 128;
constexpr int64_t kGroupBytes = 8 << 20;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Rows mix only within a group, so a group of wide rows grows, up to fourfold, to hold four steps.
int CountGroups(int64_t bytes, int64_t steps) {
  const int64_t groups =
      std::clamp(steps / 4, DivideUp(bytes, 4 * kGroupBytes), DivideUp(bytes, kGroupBytes));
  return std::min(groups, steps);
}

}  // namespace

Schedule::Schedule(const Sizes& sizes)
    : sizes_(sizes),
      steps_(DivideUp(sizes.training_rows, sizes.batch_size)),
      lanes_(std::bit_floor(std::clamp<size_t>(
          std::min(sizes.batch_size, sizes.training_rows) / kMicroBatchRows, 1, kMaxAddends))),
      groups_(CountGroups(sizes.training_rows * sizes.row_bytes, steps_)) {}

int64_t Schedule::largest_micro_batch() const {
  return DivideUp(DivideUp(sizes_.training_rows, steps_), lanes_);
}

int64_t Schedule::block_bytes() const {
  return sizes_.row_bytes * (largest_micro_batch() * DivideUp(steps_, groups_) +
                             DivideUp(sizes_.validation_rows, groups_ * lanes_));
}

int Schedule::GroupAt(int64_t step) const { return ((step % steps_ + 1) * groups_ - 1) / steps_; }

int64_t Schedule::StepsLeftInGroup(int64_t step) const {
  return GroupSteps(GroupAt(step)).end - step % steps_;
}

int64_t Schedule::RowsAt(int64_t step) const {
  int64_t rows = 0;
  for (int lane = 0; lane < lanes_; ++lane) rows += MicroBatch(step, lane).size();
  return rows;
}

Range Schedule::MicroBatch(int64_t step, int lane) const {
  const int group = GroupAt(step);
  const Range steps = GroupSteps(group);
  return Range{0, TrainingRows(group, lane).size()}.Part(step % steps_ - steps.begin, steps.size());
}

Range Schedule::TrainingRows(int group, int lane) const {
  const Range steps = GroupSteps(group);
  const int64_t rows = sizes_.training_rows;
  return Range{rows * steps.begin / steps_, rows * steps.end / steps_}.Part(lane, lanes_);
}

Range Schedule::ValidationRows(int group, int lane) const {
  return Range{0, sizes_.validation_rows}.Part(Block(group, lane), groups_ * lanes_);
}

v1::NetworkShare Schedule::Everything() const {
  v1::NetworkShare share;
  share.set_group_end(groups_);
  share.set_lane_end(lanes_);
  return share;
}

bool Schedule::Allows(const v1::NetworkShare& share) const {
  const auto within = [](int begin, int end, int size) {
    return 0 <= begin && begin < end && end <= size;
  };
  return within(share.group_begin(), share.group_end(), groups_) &&
         within(share.lane_begin(), share.lane_end(), lanes_) && lanes_ % LaneCount(share) == 0 &&
         share.lane_begin() % LaneCount(share) == 0;
}

}  // namespace hornbeam
