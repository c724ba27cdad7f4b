// `hornbeam show`: a model as text, rules, JSON, a graph or a page.
#include <algorithm>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "client/cli/commands.h"
#include "client/cli/flags.h"
#include "client/cli/model_json.h"
#include "client/cli/output.h"
#include "client/cli/text_table.h"
#include "client/cli/training_output.h"
#include "client/report/figures.h"
#include "client/report/layer_names.h"
#include "client/report/model_page.h"
#include "core/model/model_file.h"
#include "core/model/options.h"
#include "core/util/atomic_file.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

enum Format { kText, kRules, kJson, kDot, kHtml };

// Text gives this much of a forest's first tree unless asked for more.
constexpr uint32_t kForestDepth = 3;
// Text gives this much of a layer; JSON has it all.
constexpr int kOutputsShown = 10;
constexpr int kInputsShown = 16;

struct ShowFlags {
  std::string model;
  std::string output;
  std::optional<Format> format;
  std::optional<int> tree;
  std::optional<int> depth;
  bool json = false;
};

// Streams to a file, which is replaced only at the end, or to standard output.
class Output {
 public:
  absl::Status Open(const std::string& path) {
    if (path.empty() || path == "-") return absl::OkStatus();
    HB_ASSIGN_OR_RETURN(file_, AtomicFile::Create(path));
    return absl::OkStatus();
  }
  void Write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= kBufferBytes) Flush();
  }
  absl::Status Finish() {
    Flush();
    return status_.ok() && file_ ? file_->Commit() : status_;
  }

 private:
  static constexpr size_t kBufferBytes = 1 << 16;

  void Flush() {
    if (status_.ok()) status_ = file_ ? file_->Write(buffer_) : Print(buffer_);
    buffer_.clear();
  }

  std::unique_ptr<AtomicFile> file_;
  std::string buffer_;
  absl::Status status_;
};

absl::StatusOr<Format> ChooseFormat(const ShowFlags& flags) {
  if (flags.json && flags.format.value_or(kJson) != kJson) {
    return BadInput("--json does not go with another --format");
  }
  if (flags.json || flags.format) return flags.format.value_or(kJson);
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(flags.output).extension().string());
  if (extension == ".html" || extension == ".htm") return kHtml;
  if (extension == ".dot" || extension == ".gv") return kDot;
  return extension == ".json" ? kJson : kText;
}

absl::Status CheckFlags(const ShowFlags& flags, Format format, const v1::Model& model) {
  if (model.trees().empty() && (flags.tree || flags.depth || format == kRules || format == kDot)) {
    const char* flag = flags.tree         ? "--tree"
                       : flags.depth      ? "--depth"
                       : format == kRules ? "--format rules"
                                          : "--format dot";
    return BadInput(flag, " needs a tree, and this model (", ModelName(model.options().model()),
                    ") has none");
  }
  if (flags.tree && (*flags.tree < 1 || *flags.tree > model.trees_size())) {
    return BadInput("--tree must be from 1 to ", model.trees_size(), ", not ", *flags.tree);
  }
  if (flags.depth && *flags.depth < 0) return BadInput("--depth must not be negative");
  return absl::OkStatus();
}

std::string LayerText(const v1::Model& model, int at) {
  const v1::Layer& layer = model.network().layers(at);
  const LayerNames names = NamesOfLayer(model.schema(), model.network(), at);
  const int outputs = std::min(layer.bias_size(), kOutputsShown);
  // A perceptron's weights are the whole of its explanation.
  const int inputs = model.network().perceptron()
                         ? names.inputs.size()
                         : std::min<int>(names.inputs.size(), kInputsShown);
  TextTable table("lr");
  const auto add_row = [&](const std::string& name, const auto& cell) {
    std::vector<std::string> cells = {name};
    for (int output = 0; output < outputs; ++output) cells.push_back(cell(output));
    table.AddRow(std::move(cells));
  };
  add_row("", [&](int output) { return names.outputs[output]; });
  for (int input = 0; input < inputs; ++input) {
    add_row(names.inputs[input], [&](int output) {
      return absl::StrFormat("%.4f", layer.weights(input * layer.bias_size() + output));
    });
  }
  add_row("bias", [&](int output) { return absl::StrFormat("%.4f", layer.bias(output)); });
  return absl::StrCat("\n", names.title, ": ", Count(names.inputs.size(), "input"), ", ",
                      Count(layer.bias_size(), "unit"), ", ", names.activation, "\n",
                      table.Render("  "),
                      inputs * outputs < layer.weights_size()
                          ? "  These are its first weights; --format json has them all.\n"
                          : "");
}

void WriteText(const ShowFlags& flags, const v1::Model& model, std::optional<TreeView> view,
               TextSink sink) {
  sink(TrainingText(model));
  if (view) {
    sink("\n");
    if (model.trees_size() > 1) {
      if (!flags.tree && !flags.depth) view->most_depth = kForestDepth;
      sink(absl::StrCat("Tree ", flags.tree.value_or(1), " of ", model.trees_size(),
                        flags.tree ? "\n" : "; --tree N shows one in full\n"));
    }
    WriteOutline(*view, sink);
  }
  for (int at = 0; at < model.network().layers_size(); ++at) sink(LayerText(model, at));
}

void WriteModelAs(Format format, const ShowFlags& flags, const v1::Model& model, TextSink sink) {
  const int number = flags.tree.value_or(1);
  const uint32_t depth = flags.depth.value_or(std::numeric_limits<int>::max());
  if (format == kJson) {
    const std::span trees(model.trees().data(), model.trees_size());
    WriteModelJson(model, flags.tree ? trees.subspan(number - 1, 1) : trees, depth, sink);
    return;
  }
  std::optional<TreeIndex> tree;
  std::optional<TreeView> view;
  if (!model.trees().empty()) {
    tree.emplace(model.schema(), model.trees(number - 1));
    view.emplace(TreeView{*tree, depth, model.has_gate() ? &model.gate() : nullptr});
  }
  if (format == kText) {
    WriteText(flags, model, view, sink);
  } else if (format == kHtml) {
    sink(ModelPage(model, view ? &*view : nullptr, number));
  } else {
    if (model.trees_size() > 1 && !flags.tree) {
      Notice(absl::StrCat("this is tree 1 of ", model.trees_size(), "; --tree N shows another"));
    }
    (format == kRules ? WriteRules : WriteDot)(*view, sink);
  }
}

absl::Status RunShow(const ShowFlags& flags) {
  HB_ASSIGN_OR_RETURN(const Format format, ChooseFormat(flags));
  HB_RETURN_IF_ERROR(CheckTextOutputName(flags.output, "text, JSON, DOT or HTML"));
  HB_RETURN_IF_ERROR(CheckOutputPath(flags.output, {flags.model}));
  HB_ASSIGN_OR_RETURN(const v1::Model model, LoadModel(flags.model));
  HB_RETURN_IF_ERROR(CheckFlags(flags, format, model));
  Output output;
  HB_RETURN_IF_ERROR(output.Open(flags.output));
  WriteModelAs(format, flags, model, [&](std::string_view text) { output.Write(text); });
  return output.Finish();
}

}  // namespace

void AddShowCommand(CommandLine& line) {
  const auto flags = std::make_shared<ShowFlags>();
  CLI::App& command =
      line.Add("show", "Print or draw a model", [flags] { return RunShow(*flags); });
  AddInput(command, "MODEL", "A saved model", flags->model);
  AddChoice(command, "--format", "What to write (as -o's extension says, or else text)",
            {{"text", kText}, {"rules", kRules}, {"json", kJson}, {"dot", kDot}, {"html", kHtml}},
            [flags](int format) { flags->format = static_cast<Format>(format); });
  command.add_option("-o,--output", flags->output, "Where to write it (standard output)")
      ->type_name("FILE");
  AddInteger(command, "--tree", "Which of a forest's trees to show, from 1",
             [flags](int number) { flags->tree = number; });
  AddInteger(command, "--depth", "Leave out nodes below this depth",
             [flags](int depth) { flags->depth = depth; });
  AddJsonFlag(command, flags->json);
}

}  // namespace hornbeam
