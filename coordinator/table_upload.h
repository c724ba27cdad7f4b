// Receives a table in any of the forms that UploadTable takes, and stores it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "coordinator/table_file.h"
#include "core/table/read_options.h"
#include "hornbeam/v1/trainer.pb.h"

namespace hornbeam {

absl::StatusOr<ReadOptions> ToReadOptions(const v1::CsvFormat& csv);

// Holds one message at a time in memory. After a failure it is of no further use.
class TableUpload {
 public:
  TableUpload(StateDir& state, Shelf& tables)
      : state_(state), tables_(tables), data_(state), validation_data_(state) {}

  absl::Status Add(const v1::UploadTableRequest& request);
  absl::StatusOr<v1::UploadTableResponse> Finish();

 private:
  absl::Status Begin(const v1::UploadTableRequest& request);
  absl::Status BeginRows(const v1::UploadTableRequest& request);
  absl::Status AddRows(const v1::UploadTableRequest& request);
  absl::Status Settle(v1::UploadTableResponse& response);

  StateDir& state_;
  Shelf& tables_;
  bool begun_ = false;
  // Set at once for a settled table, and by Settle for the other forms.
  std::unique_ptr<TableFileWriter> writer_;

  TrainingReadOptions options_;
  StateFile data_;
  StateFile validation_data_;
  // JSON rows are written to `data_` as CSV with these columns, so that they mean what a file
  // would.
  std::vector<std::string> columns_;
  absl::flat_hash_set<std::string> known_columns_;
  int64_t rows_ = 0;
};

}  // namespace hornbeam
