// The model file: a version, then checksummed records. docs/model-file.md specifies the bytes.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/util/atomic_file.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

inline constexpr size_t kModelRecordBytes = size_t{256} << 20;

// Hands the file's bytes to `sink` in order, in pieces of any size. A tree that is
// larger than `record_bytes` is cut into several records.
absl::Status WriteModel(const v1::Model& model,
                        absl::FunctionRef<absl::Status(std::string_view)> sink,
                        size_t record_bytes = kModelRecordBytes);
absl::Status SaveModel(const v1::Model& model, const std::string& path,
                       const FileOptions& options = {});

// Reads a file's bytes as they arrive, cut anywhere. Damage gives InvalidArgument.
class ModelReader {
 public:
  ModelReader();
  ~ModelReader();

  absl::Status Add(std::string_view chunk);
  // The model, which has passed ValidateModel.
  absl::StatusOr<v1::Model> Finish();

 private:
  class Decoder;
  std::unique_ptr<Decoder> decoder_;
};

absl::StatusOr<v1::Model> LoadModel(const std::string& path);

// Checks every size and index that prediction, explanation or printing relies on.
absl::Status ValidateModel(const v1::Model& model);
absl::Status ValidateSchema(const v1::Schema& schema);

}  // namespace hornbeam
