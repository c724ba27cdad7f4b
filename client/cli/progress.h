// Shows how far long work has come: a bar with the time left on a terminal, plain lines otherwise.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "hornbeam/v1/job.pb.h"

namespace hornbeam {

// Writes to standard error. Destruction removes the bar.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  // The job's progress, or why it waits.
  void Show(const v1::Job& job);
  // `share` is the part of the work that is done, and `text` says it in words.
  void Show(double share, std::string_view text);

 private:
  const bool terminal_;
  // Where the present stage was first seen. The time left is worked out from there.
  absl::Time start_time_;
  double start_share_ = -1;
  std::string unit_;
  bool may_stop_early_ = false;
  absl::Time shown_time_;
  double shown_share_ = -1;
  std::string waiting_reason_;
};

}  // namespace hornbeam
