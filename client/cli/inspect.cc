// hornbeam inspect DATA
#include <memory>
#include <optional>
#include <string>

#include "client/cli/command.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/read_flags.h"
#include "client/cli/text_table.h"
#include "core/table/training_reader.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr int64_t kSpillAfterBytes = int64_t{1} << 30;

struct InspectFlags {
  std::string data;
  TrainingReadOptions options = {.spill_after_bytes = kSpillAfterBytes};
  bool json = false;
};

Json AsJson(const DataReport& report) {
  const auto count = [](std::optional<int64_t> value) { return value ? Json(*value) : Json(); };
  Json columns = Json::array();
  for (const ColumnReport& column : report.columns) {
    columns.push_back({{"name", column.name},
                       {"type", column.type},
                       {"missing", count(column.missing)},
                       {"distinct", count(column.distinct)},
                       {"role", column.role}});
    if (!column.reason.empty()) columns.back()["reason"] = column.reason;
  }
  return {{"format", report.format},
          {"rows", report.rows},
          {"columns", columns},
          {"notices", report.notices}};
}

std::string AsText(const DataReport& report) {
  const auto count = [](std::optional<int64_t> value) {
    return value ? absl::StrCat(*value) : "-";
  };
  TextTable table("llrrl");
  table.AddRow({"column", "type", "missing", "distinct", "role"});
  for (const ColumnReport& column : report.columns) {
    table.AddRow(
        {column.name, column.type, count(column.missing), count(column.distinct),
         column.reason.empty() ? column.role : absl::StrCat(column.role, ": ", column.reason)});
  }
  return absl::StrCat(TerminalSafe(report.format), ": ", Count(report.rows, "row"), ", ",
                      Count(std::ssize(report.columns), "column"), "\n\n", table.Render());
}

absl::Status Inspect(const InspectFlags& flags) {
  HB_ASSIGN_OR_RETURN(const DataReport report,
                      InspectData(DataSource::Path(flags.data), flags.options));
  for (const std::string& notice : report.notices) Notice(notice);
  return flags.json ? PrintJson(AsJson(report)) : Print(AsText(report));
}

}  // namespace

void AddInspectCommand(CommandLine& line) {
  auto flags = std::make_shared<InspectFlags>();
  CLI::App& command = line.Add("inspect", "Show how a table is read, column by column",
                               [flags] { return Inspect(*flags); });
  command
      .add_option("DATA", flags->data, "A file, a folder of parts, a glob, or - for standard input")
      ->required();
  AddJsonFlag(command, flags->json);
  AddReadFlags(command, flags->options.read);
  AddRoleFlags(command, flags->options.roles);
}

}  // namespace hornbeam
