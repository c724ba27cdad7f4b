// A model of any kind as an ONNX file. docs/onnx.md describes its inputs and outputs.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hornbeam/v1/model.pb.h"

namespace hornbeam {

struct OnnxFile {
  struct Port {
    std::string name;
    // "double", "int64" or "string".
    std::string type;
    // What it holds, for people.
    std::string meaning;
  };
  std::string bytes;
  // In the schema's order.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// Takes a model that has passed ValidateModel. Fails if the file would pass ONNX's 2 GiB.
absl::StatusOr<OnnxFile> ExportOnnx(const v1::Model& model);

}  // namespace hornbeam
