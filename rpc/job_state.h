// What a job's state means, for both ends of the API.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "hornbeam/v1/job.pb.h"
#include "utf8_validity.h"

namespace hornbeam {

inline bool IsFinished(const v1::Job& job) { return job.state() >= v1::JOB_STATE_SUCCEEDED; }

// "queued", "running" and so on.
inline std::string JobStateName(v1::JobState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"));
}

inline v1::JobError ToJobError(const absl::Status& status) {
  v1::JobError error;
  error.set_code(static_cast<int>(status.code()));
  // A string field that is not UTF-8 would fail to parse at the other end.
  error.set_message(utf8_range::IsStructurallyValid(status.message())
                        ? std::string(status.message())
                        : absl::CHexEscape(status.message()));
  return error;
}

// Never OK.
inline absl::Status FromJobError(const v1::JobError& error) {
  return {
      error.code() == 0 ? absl::StatusCode::kUnknown : static_cast<absl::StatusCode>(error.code()),
      error.message()};
}

// OK if the job has a model; otherwise why it has none.
inline absl::Status JobOutcome(const v1::Job& job) {
  switch (job.state()) {
    case v1::JOB_STATE_SUCCEEDED:
      return absl::OkStatus();
    case v1::JOB_STATE_FAILED:
      return FromJobError(job.error());
    case v1::JOB_STATE_CANCELLED:
      return absl::CancelledError(absl::StrCat("job ", job.id(), " was cancelled"));
    default:
      return absl::FailedPreconditionError(
          absl::StrCat("job ", job.id(), " is still ", JobStateName(job.state())));
  }
}

}  // namespace hornbeam
