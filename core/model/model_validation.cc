// ValidateModel, which model_file.h declares.
#include <algorithm>
#include <cmath>

#include "core/model/calibration.h"
#include "core/model/hybrid_gate.h"
#include "core/model/model_file.h"
#include "core/net/network_predictor.h"
#include "core/table/table.h"
#include "core/tree/tree_index.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

bool IsValid(const v1::ColumnSpec& spec) {
  switch (spec.type()) {
    case v1::COLUMN_TYPE_CATEGORY:
      return true;
    case v1::COLUMN_TYPE_TIMESTAMP:
      return spec.levels().empty() && spec.ticks_per_second() > 0 &&
             1'000'000'000 % spec.ticks_per_second() == 0;
    case v1::COLUMN_TYPE_NUMBER:
    case v1::COLUMN_TYPE_INTEGER:
      return spec.levels().empty();
    default:
      return false;
  }
}

bool HasThePartsOfItsKind(const v1::Model& model) {
  const v1::ModelKind kind = model.options().model();
  if (model.has_calibration() && kind != v1::MODEL_KIND_FOREST) return false;
  if (model.network().perceptron() != (kind == v1::MODEL_KIND_PERCEPTRON)) return false;
  switch (kind) {
    case v1::MODEL_KIND_FOREST:
      return model.trees_size() >= 1 && !model.has_network();
    case v1::MODEL_KIND_TREE:
      return model.trees_size() == 1 && !model.has_network();
    case v1::MODEL_KIND_MLP:
    case v1::MODEL_KIND_PERCEPTRON:
      return model.trees_size() == 0 && model.has_network();
    case v1::MODEL_KIND_HYBRID:
      return model.trees_size() == 1 && model.has_network();
    default:
      return false;
  }
}

bool Fits(const v1::ValueRange& range, const v1::ColumnSpec& spec) {
  if (!range.has_typical()) return !range.has_low() && !range.has_high();
  return std::ranges::all_of(
      std::initializer_list<double>{range.typical(), range.low(), range.high()}, [&](double value) {
        if (spec.type() == v1::COLUMN_TYPE_NUMBER) return std::isfinite(value);
        if (spec.type() == v1::COLUMN_TYPE_CATEGORY)
          return value >= 0 && value < spec.levels_size();
        return std::abs(value) <= 0x1p63;
      });
}

absl::Status CheckSummary(const v1::Schema& schema, const v1::TrainingSummary& summary) {
  if (summary.importances_size() != schema.features_size() ||
      summary.ranges_size() != schema.features_size() ||
      summary.baseline_prediction_size() != std::max(ClassCount(schema), 1)) {
    return BadInput("its training summary does not match its columns");
  }
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(summary.importances(), finite) ||
      !std::ranges::all_of(summary.baseline_prediction(), finite)) {
    return BadInput("its training summary holds a number that is not finite");
  }
  for (int i = 0; i < schema.features_size(); ++i) {
    if (!Fits(summary.ranges(i), schema.features(i))) {
      return BadInput("the typical values of feature ", i + 1, " are out of range");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateSchema(const v1::Schema& schema) {
  if (schema.features().empty()) return BadInput("it has no features");
  for (int i = 0; i < schema.features_size(); ++i) {
    if (!IsValid(schema.features(i))) return BadInput("feature ", i + 1, " has no valid type");
  }
  const bool category = schema.target().type() == v1::COLUMN_TYPE_CATEGORY;
  if (!IsValid(schema.target()) || (category && schema.target().levels().empty())) {
    return BadInput("its target has no valid type");
  }
  return absl::OkStatus();
}

absl::Status ValidateModel(const v1::Model& model) {
  const v1::Schema& schema = model.schema();
  HB_RETURN_IF_ERROR(ValidateSchema(schema));
  if (!HasThePartsOfItsKind(model)) return BadInput("its parts do not match its kind");
  if (model.has_summary()) HB_RETURN_IF_ERROR(CheckSummary(schema, model.summary()));
  if (model.has_calibration() && (ClassCount(schema) < 2 || !IsValid(model.calibration()))) {
    return BadInput("its calibration is out of range");
  }
  HB_RETURN_IF_ERROR(ParallelForStatus(model.trees_size(), [&](size_t i) {
    return WithContext(ValidateTree(schema, model.trees(i)), absl::StrCat("tree ", i + 1));
  }));
  if (model.has_network()) HB_RETURN_IF_ERROR(ValidateNetwork(schema, model.network()));
  if (model.options().model() != v1::MODEL_KIND_HYBRID) return absl::OkStatus();
  return ValidateGate(model.trees(0), model.gate());
}

}  // namespace hornbeam
