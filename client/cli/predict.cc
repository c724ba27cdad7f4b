// `hornbeam predict`: streams a table through a model, one output row for each input row.
#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/decision.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/read_flags.h"
#include "client/report/figures.h"
#include "core/model/model_file.h"
#include "core/model/predictor.h"
#include "core/model/typical_sizes.h"
#include "core/table/batch_reader.h"
#include "core/table/table.h"
#include "core/table/table_writer.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

struct PredictFlags {
  std::string model;
  std::string data;
  std::string output;
  BatchOptions batches;
  DecisionFlags decision;
  bool probabilities = false;
  bool json = false;

  bool to_file() const { return !output.empty() && output != "-"; }
};

// Prints a JSON array with an object for each row.
class JsonRows final : public TableWriter {
 public:
  explicit JsonRows(std::vector<OutputColumn> columns) : columns_(std::move(columns)) {}

  absl::Status Write(std::span<const OutputValues> batch) override {
    std::string text;
    for (size_t row = 0; row < std::get<Column>(batch.back()).size(); ++row) {
      Json object = Json::object();
      for (size_t i = 0; i < batch.size(); ++i) {
        object[columns_[i].name] = ValueOf(columns_[i], batch[i], row);
      }
      absl::StrAppend(&text, std::exchange(empty_, false) ? "[\n" : ",\n", JsonText(object));
    }
    return Print(text);
  }
  absl::Status Finish() override { return Print(empty_ ? "[]\n" : "\n]\n"); }
  std::vector<std::string> notices() const override { return {}; }

 private:
  static Json ValueOf(const OutputColumn& column, const OutputValues& values, size_t row) {
    if (column.kind == OutputColumn::Kind::kText)
      return (*std::get<const TextColumn*>(values))[row];
    const Column& numbers = std::get<Column>(values);
    if (column.kind == OutputColumn::Kind::kLabel) return column.labels[numbers.integer(row)];
    return numbers.number(row);
  }

  const std::vector<OutputColumn> columns_;
  bool empty_ = true;
};

absl::StatusOr<std::unique_ptr<TableWriter>> OpenOutput(const PredictFlags& flags,
                                                        const v1::ColumnSpec& target) {
  using Kind = OutputColumn::Kind;
  std::vector<OutputColumn> columns;
  columns.reserve(flags.batches.keep.size() + 1);
  for (const std::string& name : flags.batches.keep) columns.push_back({name, Kind::kText});
  columns.push_back({"prediction",
                     target.levels().empty() ? Kind::kNumber : Kind::kLabel,
                     {target.levels().begin(), target.levels().end()}});
  for (const std::string& label : target.levels()) {
    if (flags.probabilities) columns.push_back({"probability_" + label, Kind::kNumber});
  }
  std::set<std::string_view> names;
  for (const OutputColumn& column : columns) {
    if (names.insert(column.name).second) continue;
    return BadInput("--keep would give the output two columns named ", Quoted(column.name));
  }
  if (flags.json && !flags.to_file()) return std::make_unique<JsonRows>(std::move(columns));
  return TableWriter::Open(flags.output, std::move(columns));
}

std::vector<OutputValues> PredictBatch(const PredictFlags& flags, const Predictor& predictor,
                                       const DecisionRule& rule, const Batch& batch) {
  std::vector<OutputValues> values;
  values.reserve(batch.kept.size() + 1);
  for (const TextColumn& kept : batch.kept) values.emplace_back(&kept);

  std::vector<double> predictions = flags.probabilities || rule.threshold
                                        ? predictor.Predict(batch.features)
                                        : predictor.PredictLeaders(batch.features);
  const int classes = predictor.classes();
  if (classes == 0) {
    values.emplace_back(Column::Of(std::move(predictions)));
    return values;
  }
  values.emplace_back(Column::Of(rule.Decide(classes, predictions)));
  for (int label = 0; flags.probabilities && label < classes; ++label) {
    std::vector<double> column(batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) column[row] = predictions[row * classes + label];
    values.emplace_back(Column::Of(std::move(column)));
  }
  return values;
}

absl::Status RunPredict(const PredictFlags& flags) {
  if (flags.decision.positive && !flags.decision.threshold) {
    return BadInput("--positive changes no prediction without --threshold");
  }
  HB_RETURN_IF_ERROR(CheckOutputPath(flags.output, {flags.model, flags.data}));
  HB_ASSIGN_OR_RETURN(v1::Model model, LoadModel(flags.model));
  const v1::Schema schema = model.schema();
  if (flags.probabilities && ClassCount(schema) == 0) {
    return BadInput("--probabilities does not apply to a model that predicts a number");
  }
  HB_ASSIGN_OR_RETURN(const DecisionRule rule, ResolveDecision(flags.decision, model));
  BatchOptions options = flags.batches;
  options.typical_sizes = TypicalSizes(model);
  HB_ASSIGN_OR_RETURN(const auto reader,
                      BatchReader::Open(DataSource::Path(flags.data), schema, options));
  HB_ASSIGN_OR_RETURN(const auto writer, OpenOutput(flags, schema.target()));
  if (rule.threshold) Notice(ThresholdText(rule, schema.target()));
  const Predictor predictor(std::exchange(model, {}));

  int64_t rows = 0;
  while (true) {
    HB_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
    if (!batch) break;
    HB_RETURN_IF_ERROR(writer->Write(PredictBatch(flags, predictor, rule, *batch)));
    rows += batch->rows;
  }
  HB_RETURN_IF_ERROR(writer->Finish());
  for (const std::string& notice : reader->notices()) Notice(notice);
  for (const std::string& notice : writer->notices()) Notice(notice);
  if (!flags.to_file()) return absl::OkStatus();
  if (flags.json) return PrintJson({{"rows", rows}, {"path", flags.output}});
  Notice(absl::StrCat("wrote ", Count(rows, "prediction"), " to ", flags.output));
  return absl::OkStatus();
}

}  // namespace

void AddPredictCommand(CommandLine& line) {
  const auto flags = std::make_shared<PredictFlags>();
  CLI::App& command =
      line.Add("predict", "Predict every row of a table", [flags] { return RunPredict(*flags); });
  AddInput(command, "MODEL", "A saved model", flags->model);
  AddInput(command, "DATA", "A table with the model's columns", flags->data);
  command.add_option("-o,--output", flags->output, "A .csv or .parquet file (standard output)")
      ->type_name("FILE");
  command.add_flag("--probabilities", flags->probabilities, "Add a column for each class");
  command.add_option("--keep", flags->batches.keep, "Columns to copy to the output, such as an id")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
  AddDecisionFlags(command, flags->decision);
  AddThreadsFlag(command);
  AddJsonFlag(command, flags->json);
  AddReadFlags(command, flags->batches.read);
}

}  // namespace hornbeam
