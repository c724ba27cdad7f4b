#include "client/cli/read_flags.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"

namespace hornbeam {
namespace {

constexpr char kReadGroup[] = "Reading DATA";
constexpr char kRoleGroup[] = "Columns";

template <typename T>
using Choices = std::vector<std::pair<std::string, T>>;

template <typename T>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, T& value,
                       const Choices<T>& choices) {
  const std::string names = absl::StrJoin(
      choices, "|", [](std::string* out, const auto& choice) { *out += choice.first; });
  const auto choose = [=, &value](const std::string& name) {
    const auto found = std::ranges::find(choices, name, &Choices<T>::value_type::first);
    if (found == choices.end()) throw CLI::ValidationError(flag, "must be one of " + names);
    value = found->second;
  };
  return command.add_option_function<std::string>(flag, choose)->type_name(names);
}

char ParseDelimiter(const std::string& text) {
  const Choices<char> names = {{"tab", '\t'},      {"\\t", '\t'}, {"comma", ','}, {"space", ' '},
                               {"semicolon", ';'}, {"bar", '|'},  {"pipe", '|'}};
  for (const auto& [name, delimiter] : names) {
    if (text == name) return delimiter;
  }
  if (text.size() != 1 || text == "\"" || text == "\n" || text == "\r") {
    throw CLI::ValidationError("--delimiter", "must be one character, such as ';', or tab");
  }
  return text[0];
}

// Each use of the flag takes one argument, which may itself be a list; the reader splits it, as
// only the file can tell whether a comma is part of a name.
void AddNames(CLI::App& command, const std::string& flag, std::vector<std::string>& names,
              const std::string& help) {
  command
      .add_option_function<std::string>(
          flag, [&names](const std::string& list) { names.push_back(list); }, help)
      ->trigger_on_parse()
      ->type_name("A,B")
      ->group(kRoleGroup);
}

}  // namespace

void AddReadFlags(CLI::App& command, ReadOptions& options) {
  CLI::Option* no_header = command
                               .add_flag("--no-header", options.no_header,
                                         "The first row is data; columns are c1, c2, ...")
                               ->group(kReadGroup);
  command
      .add_flag("--header", options.header, "The first row is the names and all others are data")
      ->excludes(no_header)
      ->group(kReadGroup);
  command
      .add_option_function<std::string>(
          "--delimiter",
          [&options](const std::string& text) { options.delimiter = ParseDelimiter(text); },
          "The separator (default: found from the file)")
      ->type_name("C")
      ->group(kReadGroup);
  command.add_option("--encoding", options.encoding, "A name that iconv knows (default: UTF-8)")
      ->type_name("NAME")
      ->group(kReadGroup);
  command.add_option("--skip-lines", options.skip_lines, "Lines to pass over above the header")
      ->check(CLI::Range(0, 1000).description(""))
      ->type_name("N")
      ->group(kReadGroup);
  AddChoice(command, "--decimal", options.decimal_mark, {{"point", '.'}, {"comma", ','}})
      ->description("The decimal mark, where 1,234 could be read both ways")
      ->group(kReadGroup);
  AddChoice(command, "--date-order", options.date_order,
            {{"day-first", DateOrder::kDayFirst}, {"month-first", DateOrder::kMonthFirst}})
      ->description("How to read 01/02/2024")
      ->group(kReadGroup);
  command.add_option("--missing", options.missing, "More spellings of a missing value")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->group(kReadGroup);
}

void AddRoleFlags(CLI::App& command, ColumnRoles& roles) {
  command.add_option("--target", roles.target, "The column to predict")
      ->type_name("COLUMN")
      ->group(kRoleGroup);
  AddChoice(command, "--task", roles.task,
            {{"classification", LearningTask::kClassification},
             {"regression", LearningTask::kRegression}})
      ->description("Whether the target holds classes or quantities")
      ->group(kRoleGroup);
  AddNames(command, "--drop", roles.drop, "Columns to leave out");
  AddNames(command, "--categorical", roles.categorical, "Columns to keep and read as categories");
  AddNames(command, "--numeric", roles.numeric, "Columns to keep and read as numbers");
  command.add_option("--weight", roles.weight, "The column of row weights")
      ->type_name("COLUMN")
      ->group(kRoleGroup);
}

void AddValidationFlag(CLI::App& command, TrainingReadOptions& options) {
  command
      .add_option_function<std::string>(
          "--validation",
          [&options](const std::string& path) { options.validation = DataSource::Path(path); },
          "Rows to prune or to stop on, in place of a share of DATA")
      ->type_name("FILE")
      ->group(kRoleGroup);
}

}  // namespace hornbeam
