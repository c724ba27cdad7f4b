// How a command joins the `hornbeam` binary.
//
//   void AddGreetCommand(CommandLine& line) {
//     auto flags = std::make_shared<GreetFlags>();
//     CLI::App& command = line.Add("greet", "Say hello", [flags] { return Greet(*flags); });
//     command.add_option("NAME", flags->name, "Who to greet")->required();
//     AddJsonFlag(command, flags->json);
//   }
//
// Declare that function in commands.h and call it in main.cc. A command prints through output.h and
// returns its failure, which the frame prints as one line and turns into the exit status.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "absl/status/status.h"

namespace hornbeam {

class CommandLine {
 public:
  using Action = std::function<absl::Status()>;

  CommandLine();

  // Adds a command and returns it for its flags. `action` runs once the whole line has been parsed.
  // A command that only holds other commands has a null action.
  CLI::App& Add(const std::string& name, const std::string& summary, Action action);
  CLI::App& AddUnder(CLI::App& parent, const std::string& name, const std::string& summary,
                     Action action);

  // Parses the arguments, runs the chosen command and returns the exit status.
  int Run(int argc, const char* const* argv);

 private:
  absl::Status UsageError(const CLI::ParseError& error) const;

  CLI::App app_;
  Action chosen_;
};

void AddJsonFlag(CLI::App& command, bool& json);

}  // namespace hornbeam
