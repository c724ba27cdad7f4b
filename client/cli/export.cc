// `hornbeam export`: writes a model as ONNX, for use without Hornbeam.
#include "client/onnx/export.h"

#include <memory>
#include <string>

#include "client/cli/commands.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/text_table.h"
#include "client/report/figures.h"
#include "core/model/model_file.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

struct ExportFlags {
  std::string model;
  std::string output;
  bool json = false;
};

Json PortsJson(const std::vector<OnnxFile::Port>& ports) {
  Json json = Json::array();
  for (const OnnxFile::Port& port : ports) {
    json.push_back({{"name", port.name}, {"type", port.type}, {"meaning", port.meaning}});
  }
  return json;
}

std::string PortsText(const std::vector<OnnxFile::Port>& ports) {
  constexpr size_t kMostLines = 40;
  TextTable table("l");
  for (size_t i = 0; i < std::min(ports.size(), kMostLines); ++i) {
    table.AddRow({ports[i].name, ports[i].type, ports[i].meaning});
  }
  if (ports.size() <= kMostLines) return table.Render("  ");
  return absl::StrCat(table.Render("  "), "  and ", Count(ports.size() - kMostLines),
                      " more, which --json lists\n");
}

absl::Status RunExport(const ExportFlags& flags) {
  if (flags.output.empty() || flags.output == "-") {
    return BadInput("-o needs the name of a file to write");
  }
  HB_RETURN_IF_ERROR(CheckOutputPath(flags.output, {flags.model}));
  HB_ASSIGN_OR_RETURN(const v1::Model model, LoadModel(flags.model));
  HB_ASSIGN_OR_RETURN(const OnnxFile file, ExportOnnx(model));
  HB_RETURN_IF_ERROR(WriteFile(flags.output, file.bytes));
  for (size_t i = 0; i < file.inputs.size(); ++i) {
    const std::string& column = model.schema().features(i).name();
    if (file.inputs[i].name == column) continue;
    Notice(absl::StrCat("the name ", Quoted(column), " is taken, so that column's input is ",
                        Quoted(file.inputs[i].name)));
  }
  if (flags.json) {
    return PrintJson({{"path", flags.output},
                      {"inputs", PortsJson(file.inputs)},
                      {"outputs", PortsJson(file.outputs)}});
  }
  return Print(absl::StrCat("Inputs, each of shape [rows, 1]\n", PortsText(file.inputs),
                            "Outputs\n", PortsText(file.outputs), "Saved to ",
                            TerminalSafe(flags.output), "\n"));
}

}  // namespace

void AddExportCommand(CommandLine& line) {
  const auto flags = std::make_shared<ExportFlags>();
  CLI::App& command = line.Add("export", "Write a model as ONNX, with its preprocessing",
                               [flags] { return RunExport(*flags); });
  AddInput(command, "MODEL", "A saved model", flags->model);
  command.add_option("-o,--output", flags->output, "The file to write")
      ->required()
      ->type_name("FILE.onnx");
  AddJsonFlag(command, flags->json);
}

}  // namespace hornbeam
