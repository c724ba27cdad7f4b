#include "client/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cli/output.h"
#include "client/report/figures.h"

namespace hornbeam {
namespace {

// A line that wraps cannot be erased.
size_t UsableWidth() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

std::string Bar(double share) {
  constexpr int kWidth = 16;
  const int full = static_cast<int>(share * kWidth);
  return absl::StrCat("[", std::string(full, '#'), std::string(kWidth - full, '.'), "] ");
}

}  // namespace

ProgressDisplay::ProgressDisplay() : terminal_(NoticesGoToTerminal()), shown_time_(absl::Now()) {}

ProgressDisplay::~ProgressDisplay() {
  if (terminal_) SetStatusLine("");
}

void ProgressDisplay::Show(const v1::Job& job) {
  if (job.waiting_reason() != waiting_reason_) {
    waiting_reason_ = job.waiting_reason();
    if (!waiting_reason_.empty()) Notice(waiting_reason_);
  }
  const v1::JobProgress& progress = job.progress();
  if (progress.total() <= 0) return;
  if (progress.unit() != unit_) {
    unit_ = progress.unit();
    start_share_ = -1;
  }
  std::string text =
      absl::StrCat(Count(progress.done()), "/", Count(progress.total()), " ", progress.unit());
  may_stop_early_ = progress.has_validation_loss();
  if (progress.has_training_loss()) {
    absl::StrAppendFormat(&text, ", loss %.4g", progress.training_loss());
  }
  if (progress.has_validation_loss()) {
    absl::StrAppendFormat(&text, ", validation %.4g", progress.validation_loss());
  }
  Show(1.0 * progress.done() / progress.total(), text);
}

void ProgressDisplay::Show(double share, std::string_view text) {
  share = std::clamp(share, 0.0, 1.0);
  const absl::Time now = absl::Now();
  if (start_share_ < 0 || share < start_share_) {
    start_time_ = now;
    start_share_ = share;
  }
  // Plain lines come further apart as the work goes on, so that a log stays short.
  const absl::Duration pause =
      terminal_ ? absl::Milliseconds(100)
                : std::clamp((now - start_time_) / 5, absl::Seconds(1), absl::Seconds(30));
  const bool due = now - shown_time_ >= pause || share == 1 || (terminal_ && shown_share_ < 0);
  if (!due || share == shown_share_) return;
  shown_time_ = now;
  shown_share_ = share;

  std::string line(text);
  if (share > start_share_ && share < 1) {
    const double left =
        absl::ToDoubleSeconds(now - start_time_) * (1 - share) / (share - start_share_);
    absl::StrAppend(&line, ", ", Seconds(std::ceil(left)), " left",
                    may_stop_early_ ? " at most" : "");
  }
  if (terminal_) {
    SetStatusLine((Bar(share) + line).substr(0, UsableWidth()));
  } else {
    Notice(line);
  }
}

}  // namespace hornbeam
