#include "client/cli/flags.h"

#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/table/value_format.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

[[noreturn]] void Refuse(const std::string& flag, std::string_view wanted, std::string_view text) {
  throw CLI::ValidationError(absl::StrCat(flag, " takes ", wanted, ", not ", Quoted(text)));
}

std::string Words(const Choices& choices) {
  return absl::StrJoin(choices, "|",
                       [](std::string* out, const auto& choice) { out->append(choice.first); });
}

}  // namespace

int ParseInteger(const std::string& flag, std::string_view text) {
  int value = 0;
  if (!absl::SimpleAtoi(text, &value)) Refuse(flag, "a whole number of up to 9 digits", text);
  return value;
}

int ParseChoice(const std::string& flag, const Choices& choices, std::string_view text) {
  for (const auto& [word, value] : choices) {
    if (absl::EqualsIgnoreCase(word, text)) return value;
  }
  Refuse(flag, Words(choices), text);
}

void AddInput(CLI::App& command, const std::string& name, const std::string& help,
              std::string& path) {
  command.add_option(name, path, help)->required()->type_name("");
}

CLI::Option* AddInteger(CLI::App& command, const std::string& name, const std::string& help,
                        std::function<void(int)> set) {
  const auto parse = [name, set = std::move(set)](const std::string& text) {
    set(ParseInteger(name, text));
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

CLI::Option* AddNumber(CLI::App& command, const std::string& name, const std::string& help,
                       std::function<void(double)> set) {
  const auto parse = [name, set = std::move(set)](const std::string& text) {
    double value = 0;
    if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) Refuse(name, "a number", text);
    set(value);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("X");
}

CLI::Option* AddSeed(CLI::App& command, std::function<void(uint64_t)> set) {
  const auto parse = [set = std::move(set)](const std::string& text) {
    uint64_t seed = 0;
    if (!absl::SimpleAtoi(text, &seed)) Refuse("--seed", "a whole number from 0 up", text);
    set(seed);
  };
  return command.add_option_function<std::string>("--seed", parse, "Decides every random draw (0)")
      ->type_name("N");
}

void AddThreadsFlag(CLI::App& command) {
  AddInteger(command, "--threads", "How many cores to use (all)", [](int threads) {
    if (threads < 1 || threads > 1024) Refuse("--threads", "1 to 1024", absl::StrCat(threads));
    SetThreadCount(threads);
  });
}

CLI::Option* AddChoice(CLI::App& command, const std::string& name, const std::string& help,
                       Choices choices, std::function<void(int)> set) {
  const std::string words = Words(choices);
  const auto parse = [name, choices = std::move(choices), set = std::move(set)](
                         const std::string& text) { set(ParseChoice(name, choices, text)); };
  return command.add_option_function<std::string>(name, parse, help)->type_name(words);
}

}  // namespace hornbeam
