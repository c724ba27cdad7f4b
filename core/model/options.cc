#include "core/model/options.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/model/scores.h"
#include "core/net/network_options.h"
#include "core/table/table.h"
#include "core/tree/tree_options.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

v1::ModelKind KindOrDefault(v1::ModelKind kind) {
  return kind == v1::MODEL_KIND_UNSPECIFIED ? v1::MODEL_KIND_FOREST : kind;
}

bool HasTrees(v1::ModelKind kind) {
  return kind != v1::MODEL_KIND_MLP && kind != v1::MODEL_KIND_PERCEPTRON;
}

bool HasNetwork(v1::ModelKind kind) {
  return kind != v1::MODEL_KIND_FOREST && kind != v1::MODEL_KIND_TREE;
}

// Refuses the first option of the group `given` that `kept` has lost.
absl::Status CheckKept(const Message& given, const Message& kept, std::string_view models) {
  std::vector<const FieldDescriptor*> given_fields, kept_fields;
  given.GetReflection()->ListFields(given, &given_fields);
  kept.GetReflection()->ListFields(kept, &kept_fields);
  for (const FieldDescriptor* field : given_fields) {
    if (std::ranges::count(kept_fields, field) > 0) continue;
    const std::string flag = absl::StrReplaceAll(field->name(), {{"_", "-"}, {"method", "prune"}});
    return BadInput("--", flag, " does not apply to ", models);
  }
  return absl::OkStatus();
}

absl::Status CheckShare(std::string_view flag, double share) {
  if (share >= 0 && share < 1) return absl::OkStatus();
  return BadInput(flag, " must be at least 0 and below 1, not ", share);
}

absl::Status CheckAgainstTable(const v1::TableInfo& table, const v1::TrainOptions& options) {
  HB_RETURN_IF_ERROR(CheckMetric(options.metric(), table.schema()));
  if (options.balance_classes() && ClassCount(table.schema()) == 0) {
    return BadInput("--class-weight does not apply to regression");
  }
  if (table.validation_rows() > 0 && options.validation_fraction() > 0) {
    return BadInput("give --validation or --validation-fraction, not both");
  }
  if (const int64_t rows = table.rows() - table.validation_rows(); options.folds() > rows) {
    return BadInput("--folds ", options.folds(), " is more than the number of rows, ", rows);
  }
  return absl::OkStatus();
}

// Between a tenth and a fifth. Choosing where to cut a tree takes more rows than choosing when to
// stop, and a forest has its out-of-bag rows.
double DefaultValidationFraction(const v1::TableInfo& table, v1::ModelKind kind) {
  if (kind == v1::MODEL_KIND_FOREST || table.validation_rows() > 0) return 0;
  if (table.rows() < kFewestRowsToHoldOut) return 0;
  const double wanted_rows = HasTrees(kind) ? 2000 : 200;
  return std::clamp(wanted_rows / table.rows(), 0.1, 0.2);
}

}  // namespace

std::string_view ModelName(v1::ModelKind kind) {
  switch (kind) {
    case v1::MODEL_KIND_TREE:
      return "tree";
    case v1::MODEL_KIND_MLP:
      return "mlp";
    case v1::MODEL_KIND_PERCEPTRON:
      return "perceptron";
    case v1::MODEL_KIND_HYBRID:
      return "hybrid";
    default:
      return "forest";
  }
}

std::string MetricWord(v1::Metric metric) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(MetricName(metric)), {{" ", "-"}});
}

absl::Status CheckMetric(v1::Metric metric, const v1::Schema& schema) {
  const int classes = ClassCount(schema);
  if ((classes == 0) == (MetricOrDefault(metric, classes) == v1::METRIC_RMSE))
    return absl::OkStatus();
  return BadInput("--metric ", MetricWord(metric), " does not apply to ",
                  classes > 0 ? "classification" : "regression");
}

v1::TrainOptions ApplicableOptions(v1::TrainOptions options) {
  const v1::ModelKind kind = KindOrDefault(options.model());
  if (!HasTrees(kind)) options.clear_tree();
  if (kind != v1::MODEL_KIND_TREE) options.clear_prune();
  if (kind != v1::MODEL_KIND_FOREST) options.clear_forest();
  if (!HasNetwork(kind)) options.clear_network();
  if (kind == v1::MODEL_KIND_PERCEPTRON && options.has_network()) {
    v1::NetworkOptions kept;
    const v1::NetworkOptions& given = options.network();
    if (given.has_epochs()) kept.set_epochs(given.epochs());
    if (given.has_learning_rate()) kept.set_learning_rate(given.learning_rate());
    *options.mutable_network() = kept;
  }
  return options;
}

absl::Status CheckApplicable(v1::TrainOptions options, std::span<const v1::ModelKind> kinds,
                             std::string_view flag) {
  v1::TrainOptions kept;
  std::vector<std::string_view> names;
  for (const v1::ModelKind kind : kinds) {
    options.set_model(kind);
    kept.MergeFrom(ApplicableOptions(options));
    names.push_back(ModelName(kind));
  }
  const std::string models = absl::StrCat(flag, " ", absl::StrJoin(names, ","));
  HB_RETURN_IF_ERROR(CheckKept(options.tree(), kept.tree(), models));
  HB_RETURN_IF_ERROR(CheckKept(options.prune(), kept.prune(), models));
  HB_RETURN_IF_ERROR(CheckKept(options.forest(), kept.forest(), models));
  return CheckKept(options.network(), kept.network(), models);
}

absl::Status CheckOptions(const v1::TrainOptions& options) {
  if (!v1::ModelKind_IsValid(options.model())) return BadInput("--model is not a known model");
  if (!v1::Metric_IsValid(options.metric())) return BadInput("--metric is not a known metric");
  const v1::ModelKind kind = KindOrDefault(options.model());
  HB_RETURN_IF_ERROR(CheckApplicable(options, {&kind, 1}, "--model"));
  HB_RETURN_IF_ERROR(CheckShare("--validation-fraction", options.validation_fraction()));
  HB_RETURN_IF_ERROR(CheckShare("--test-fraction", options.test_fraction()));
  if (options.folds() < 0 || options.folds() == 1) return BadInput("--folds must be at least 2");
  if (options.fold() < 0 || options.fold() >= std::max(options.folds(), 1)) {
    return BadInput("there is no fold ", options.fold(), " among ", options.folds(), " folds");
  }
  return HasNetwork(kind) ? CheckNetworkOptions(options) : absl::OkStatus();
}

absl::StatusOr<v1::TrainOptions> ResolveOptions(const v1::TableInfo& table,
                                                v1::TrainOptions options) {
  options.DiscardUnknownFields();
  HB_RETURN_IF_ERROR(CheckOptions(options));
  HB_RETURN_IF_ERROR(CheckAgainstTable(table, options));
  options = ApplicableOptions(options);
  options.set_model(KindOrDefault(options.model()));
  if (!options.has_validation_fraction()) {
    options.set_validation_fraction(DefaultValidationFraction(table, options.model()));
  }
  if (HasTrees(options.model())) HB_RETURN_IF_ERROR(ResolveTreeOptions(table.schema(), options));
  if (HasNetwork(options.model())) HB_RETURN_IF_ERROR(ResolveNetworkOptions(table, options));
  return options;
}

v1::RowSelection SelectRows(const v1::TrainOptions& options) {
  v1::RowSelection rows;
  rows.set_seed(options.seed());
  rows.set_test_fraction(options.test_fraction());
  rows.set_folds(options.folds());
  rows.set_fold(options.fold());
  rows.set_validation_fraction(options.validation_fraction());
  rows.set_balance_classes(options.balance_classes());
  return rows;
}

}  // namespace hornbeam
