#include "client/cli/command.h"

#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/output.h"
#include "client/cli/signals.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

int ExitStatus(const absl::Status& status) {
  if (status.ok()) return 0;
  if (ReaderHasGone()) return 1;  // It has what it wanted, and a complaint would be noise.
  Notice(absl::StrCat("error: ", status.message()));
  const bool bad_input =
      absl::IsInvalidArgument(status) || absl::IsNotFound(status) || absl::IsOutOfRange(status);
  return bad_input ? 2 : 1;
}

std::string CommandNames(const CLI::App& parent) {
  std::vector<std::string> names;
  for (const CLI::App* command : parent.get_subcommands({})) names.push_back(command->get_name());
  return absl::StrJoin(names, ", ");
}

// CLI11's own headings are in capitals.
void CapitalizeHeadings(CLI::App& command) {
  for (CLI::Option* flag : command.get_options())
    flag->group(absl::AsciiStrToUpper(flag->get_group()));
  for (CLI::App* below : command.get_subcommands({})) CapitalizeHeadings(*below);
}

}  // namespace

CommandLine::CommandLine()
    : app_("Trains decision trees, random forests and neural networks on tables.", "hornbeam") {
  app_.set_version_flag("--version", "hornbeam " HORNBEAM_VERSION, "Print the version");
  app_.set_help_flag("-h,--help", "Print this help");
  app_.get_formatter()->column_width(34);
  app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app_.group("COMMANDS");
}

CLI::App& CommandLine::Add(const std::string& name, const std::string& summary, Action action) {
  return AddUnder(app_, name, summary, std::move(action));
}

CLI::App& CommandLine::AddUnder(CLI::App& parent, const std::string& name,
                                const std::string& summary, Action action) {
  CLI::App& command = *parent.add_subcommand(name, summary);
  parent.require_subcommand(1);
  command.require_subcommand(0, 1);
  if (action) command.callback([this, action = std::move(action)] { chosen_ = action; });
  return command;
}

absl::Status CommandLine::UsageError(const CLI::ParseError& error) const {
  const CLI::App* command = &app_;
  std::string name = app_.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    absl::StrAppend(&name, " ", command->get_name());
  }
  // A mistyped flag also makes a required one go missing, and is the better thing to report.
  const std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
  const std::string help = absl::StrCat("; see `", name, " --help`");
  if (!extras.empty() && absl::StartsWith(extras.front(), "-")) {
    return BadInput(name, " has no flag ", extras.front(), help);
  }
  if (const std::string choices = CommandNames(*command); !choices.empty()) {
    if (extras.empty()) return BadInput(name, " needs one of the commands ", choices, help);
    return BadInput(name, " has no command '", extras.front(), "'; it has ", choices, help);
  }
  return BadInput(absl::StripTrailingAsciiWhitespace(error.what()), help);
}

int CommandLine::Run(int argc, const char* const* argv) {
  CapitalizeHeadings(app_);
  try {
    app_.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app_.exit(request, text, text);
    return ExitStatus(Print(text.str()));
  } catch (const CLI::ParseError& error) {
    return ExitStatus(UsageError(error));
  }
  return ExitStatus(chosen_());
}

void AddJsonFlag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as JSON");
}

}  // namespace hornbeam
