// `hornbeam explain`: why one row got its prediction, or every row's main reasons.
#include <memory>
#include <optional>
#include <string>

#include "client/cli/commands.h"
#include "client/cli/decision.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/read_flags.h"
#include "client/cli/reasons.h"
#include "client/cli/row_account.h"
#include "client/report/figures.h"
#include "core/model/model_file.h"
#include "core/model/options.h"
#include "core/model/typical_sizes.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

struct ExplainFlags {
  std::string model;
  std::string data;
  std::string output;
  std::optional<int> row;
  std::optional<int> top;
  BatchOptions batches;
  DecisionFlags decision;
  bool trace = false;
  bool json = false;

  bool to_file() const { return !output.empty() && output != "-"; }
};

absl::Status CheckFlags(const ExplainFlags& flags) {
  if (!flags.row && !flags.top) {
    return BadInput("give --row N to explain one row, or --top K for every row's main reasons");
  }
  if (flags.row && *flags.row < 1)
    return BadInput("--row counts from 1, so it cannot be ", *flags.row);
  if (flags.top && *flags.top < 1) return BadInput("--top must be at least 1, not ", *flags.top);
  if (flags.row && !flags.batches.keep.empty()) return BadInput("--keep does not apply to --row");
  if (!flags.row && flags.trace) return BadInput("--trace needs --row");
  if (!flags.row && flags.json && !flags.to_file()) {
    return BadInput("--top writes a table, so --json needs -o FILE to put it in");
  }
  if (flags.row) HB_RETURN_IF_ERROR(CheckTextOutputName(flags.output, "text or JSON with --row"));
  return CheckOutputPath(flags.output, {flags.model, flags.data});
}

absl::Status ExplainRow(const ExplainFlags& flags, const Explainer& explainer,
                        BatchReader& reader) {
  int64_t rows = 0;
  while (true) {
    HB_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader.Next());
    if (!batch) {
      return BadInput("--row ", *flags.row, " is past the end: ", flags.data, " has ",
                      Count(rows, "row"));
    }
    rows += batch->rows;
    if (rows < *flags.row) continue;
    const RowAccount account(explainer, *batch, *flags.row - 1 - batch->first_row, flags.trace);
    if (!flags.json) return PrintTo(flags.output, AccountText(account, flags.top));
    const Json json = AccountJson(account);
    return flags.to_file() ? PrintTo(flags.output, JsonText(json) + "\n") : PrintJson(json);
  }
}

absl::Status RunExplain(const ExplainFlags& flags) {
  HB_RETURN_IF_ERROR(CheckFlags(flags));
  HB_ASSIGN_OR_RETURN(const v1::Model model, LoadModel(flags.model));
  if (flags.trace && !model.has_network()) {
    return BadInput("--trace needs a network, and this model is a ",
                    ModelName(model.options().model()));
  }
  HB_ASSIGN_OR_RETURN(const DecisionRule rule, ResolveDecision(flags.decision, model));
  BatchOptions options = flags.batches;
  options.typical_sizes = TypicalSizes(model);
  HB_ASSIGN_OR_RETURN(const auto reader,
                      BatchReader::Open(DataSource::Path(flags.data), model.schema(), options));
  if (rule.threshold) Notice(ThresholdText(rule, model.schema().target()));
  const Explainer explainer(model, rule, flags.decision.positive ? rule.positive : std::nullopt);
  if (flags.row) return ExplainRow(flags, explainer, *reader);

  HB_ASSIGN_OR_RETURN(
      const int64_t rows,
      WriteReasons(explainer, *reader, {flags.output, *flags.top, flags.batches.keep}));
  if (flags.json) return PrintJson({{"rows", rows}, {"path", flags.output}});
  if (flags.to_file()) {
    Notice(absl::StrCat("wrote the reasons for ", Count(rows, "row"), " to ", flags.output));
  }
  return absl::OkStatus();
}

}  // namespace

void AddExplainCommand(CommandLine& line) {
  const auto flags = std::make_shared<ExplainFlags>();
  CLI::App& command = line.Add("explain", "Say why a model predicts what it does",
                               [flags] { return RunExplain(*flags); });
  AddInput(command, "MODEL", "A saved model", flags->model);
  AddInput(command, "DATA", "A table with the model's columns", flags->data);
  AddInteger(command, "--row", "Explain this row in full; rows count from 1",
             [flags](int row) { flags->row = row; });
  AddInteger(command, "--top", "Write every row's K main reasons; with --row, list K columns",
             [flags](int count) { flags->top = count; })
      ->type_name("K");
  command
      .add_option("-o,--output", flags->output,
                  "Where to write; for --top, a .csv or .parquet file")
      ->type_name("FILE");
  command.add_option("--keep", flags->batches.keep, "Columns to copy to the output, such as an id")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
  command.add_flag("--trace", flags->trace, "Add every layer's sums and activations");
  AddDecisionFlags(command, flags->decision);
  command.get_option("--positive")->description("Explain this class, and not the predicted one");
  AddJsonFlag(command, flags->json);
  AddReadFlags(command, flags->batches.read);
}

}  // namespace hornbeam
