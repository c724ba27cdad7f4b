// Turns a job's snapshots into a JobObserver's calls.
#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "client/trainer.h"

namespace hornbeam {

class JobFollower {
 public:
  JobFollower(const JobObserver& observer, size_t index) : observer_(observer), index_(index) {}

  void See(const v1::Job& job) {
    // A resumed job gives its notices again.
    for (const std::string& notice : job.notices()) {
      if (told_.insert(notice).second) Tell(notice);
    }
    if (observer_.progress) observer_.progress(index_, job);
  }

  void Tell(std::string_view text) const {
    if (observer_.notice) observer_.notice(index_, text);
  }

 private:
  const JobObserver& observer_;
  const size_t index_;
  absl::flat_hash_set<std::string> told_;
};

}  // namespace hornbeam
