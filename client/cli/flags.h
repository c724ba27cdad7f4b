// Flags whose values are checked as they are parsed, with a message that says what was expected.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/command.h"

namespace hornbeam {

// A required path, given by position.
void AddInput(CLI::App& command, const std::string& name, const std::string& help,
              std::string& path);

// Always in base ten: CLI11's own conversion would read 010 as 8.
CLI::Option* AddInteger(CLI::App& command, const std::string& name, const std::string& help,
                        std::function<void(int)> set);
// Finite.
CLI::Option* AddNumber(CLI::App& command, const std::string& name, const std::string& help,
                       std::function<void(double)> set);
CLI::Option* AddSeed(CLI::App& command, std::function<void(uint64_t)> set);
// --threads for a command that works in this process alone. It takes effect as it is parsed.
void AddThreadsFlag(CLI::App& command);

// A word and the value that it stands for.
using Choices = std::vector<std::pair<std::string, int>>;

CLI::Option* AddChoice(CLI::App& command, const std::string& name, const std::string& help,
                       Choices choices, std::function<void(int)> set);

// For flags with parsing of their own. They throw CLI::ValidationError, as a flag's callback must.
int ParseInteger(const std::string& flag, std::string_view text);
int ParseChoice(const std::string& flag, const Choices& choices, std::string_view text);

}  // namespace hornbeam
