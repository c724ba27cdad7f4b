// Any bytes are either refused by the model reader, or are a model that predicts without a fault.
#include <cmath>
#include <vector>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "core/model/model_file.h"
#include "core/model/predictor.h"
#include "core/util/parallel.h"
#include "tests/coordinator/test_tables.h"
#include "tests/fuzz/mutator.h"

namespace hornbeam {
namespace {

absl::StatusOr<v1::Model> Read(const uint8_t* data, size_t size) {
  ModelReader reader;
  if (absl::Status added = reader.Add({reinterpret_cast<const char*>(data), size}); !added.ok()) {
    return added;
  }
  return reader.Finish();
}

// Four rows, among them missing, extreme and unseen values.
Column AwkwardValues(const v1::ColumnSpec& spec) {
  if (spec.type() == v1::COLUMN_TYPE_NUMBER) return Column::Of<double>({0, 45, -INFINITY, NAN});
  if (spec.type() == v1::COLUMN_TYPE_CATEGORY) {
    return Column::Of<int32_t>({0, spec.levels_size() / 2, spec.levels_size(), 0}, {0, 0, 0, 1});
  }
  return Column::Of<int64_t>({0, INT64_MIN, INT64_MAX, 0}, {0, 0, 0, 1});
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  SetThreadCount(1);
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);  // Protobuf logs each bad string.
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Random random(seed);
  absl::StatusOr<v1::Model> model = Read(data, size);
  if (!model.ok() || random.Below(8) == 0) return LLVMFuzzerMutate(data, size, max_size);
  Mutate(*model, random);
  return Emit(FileBytes(*model), data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::StatusOr<v1::Model> model = Read(data, size);
  if (!model.ok()) return 0;
  std::vector<Column> features;
  for (const v1::ColumnSpec& spec : model->schema().features())
    features.push_back(AwkwardValues(spec));
  const Predictor predictor(*model);
  CHECK_EQ(predictor.Predict(features).size(), 4 * predictor.width());
  return 0;
}

}  // namespace hornbeam
