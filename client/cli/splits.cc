// `hornbeam splits`: each column's best split, with the arithmetic behind it.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "client/cli/read_flags.h"
#include "client/cli/text_table.h"
#include "client/cli/training_flags.h"
#include "client/report/figures.h"
#include "client/report/tree_text.h"
#include "core/model/options.h"
#include "core/table/row_filter.h"
#include "core/table/training_reader.h"
#include "core/table/value_format.h"
#include "core/tree/split_arithmetic.h"
#include "core/tree/tree_importance.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Text works out this many columns, and writes out sums of this many terms. JSON has them all.
constexpr size_t kColumnsWorked = 20;
constexpr size_t kTermsShown = 12;

struct SplitsFlags {
  std::string data;
  TrainingReadOptions read;
  v1::TrainOptions options;
  std::vector<std::string> where;
  bool json = false;
};

class SplitsPrinter {
 public:
  SplitsPrinter(const v1::Schema& schema, v1::Criterion criterion, const WorkedSplits& worked)
      : schema_(schema),
        worked_(worked),
        classifies_(ClassCount(schema) > 0),
        entropy_(UsesEntropy(criterion)),
        ratio_(criterion == v1::CRITERION_GAIN_RATIO),
        measure_(!classifies_ ? "variance"
                 : entropy_   ? "entropy"
                              : "Gini") {}

  std::string Text() const {
    std::string text = TerminalSafe(GroupText(worked_.all)) + "\n";
    absl::StrAppend(&text, measure_, " = ", Formula(worked_.all), Figure(worked_.all.impurity),
                    "\n\n");
    if (worked_.splits.empty()) return text + "No column can split these rows.\n";
    text += Ranking();
    for (size_t i = 0; i < std::min(worked_.splits.size(), kColumnsWorked); ++i) {
      text += Working(worked_.splits[i]);
    }
    if (worked_.splits.size() > kColumnsWorked) text += "\n--json works out the other columns.\n";
    return text;
  }

  Json ToJson() const {
    Json json = {{"criterion", !classifies_ ? "squared-error"
                               : ratio_     ? "gain-ratio"
                               : entropy_   ? "entropy"
                                            : "gini"}};
    json.update(GroupJson(worked_.all));
    json["splits"] = Json::array();
    for (const WorkedSplit& split : worked_.splits) {
      Json entry = {{"column", Name(split)}, {"impurity", split.impurity}, {"gain", split.gain}};
      if (ratio_) {
        entry["information_gain"] = split.fall;
        entry["split_information"] = split.split_information;
        entry["gain_ratio"] = split.gain;
      }
      for (const auto& [condition, group] : split.branches) {
        entry["branches"].push_back({{"test", ConditionText(schema_, condition)}});
        entry["branches"].back().update(GroupJson(group));
      }
      json["splits"].push_back(std::move(entry));
    }
    return json;
  }

 private:
  const std::string& Name(const WorkedSplit& split) const {
    return schema_.features(split.column).name();
  }

  std::string Figure(double value) const {
    return classifies_ ? absl::StrFormat("%.4f", value) : ValueText(value);
  }

  std::string Share(double part, double whole) const {
    return absl::StrCat(ValueText(part), "/", ValueText(whole));
  }

  std::string GroupText(const RowGroup& group) const {
    return absl::StrCat(CountsText(schema_, group.rows, group.class_weights),
                        classifies_ ? "" : ": mean " + ValueText(group.mean));
  }

  Json GroupJson(const RowGroup& group) const {
    Json json = {{"rows", group.rows}, {"weight", group.weight}, {"impurity", group.impurity}};
    if (!classifies_) json["mean"] = group.mean;
    for (const int label : Heaviest(group.class_weights, group.class_weights.size())) {
      json["counts"][schema_.target().levels(label)] = group.class_weights[label];
    }
    return json;
  }

  // The impurity of these weights as a sum, up to its "= "; nothing if that would be too long.
  std::string Formula(const std::vector<double>& weights, double total, bool entropy) const {
    if (weights.empty() || weights.size() > kTermsShown) return "";
    std::string text = entropy ? "" : "1 ";
    for (const double weight : weights) {
      const std::string share = Share(weight, total);
      absl::StrAppend(&text, "- ", entropy ? share + " log2(" : "(", share,
                      entropy ? ") " : ")^2 ");
    }
    return text + "= ";
  }

  std::string Formula(const RowGroup& group) const {
    std::vector<double> weights;
    for (const int label : Heaviest(group.class_weights, kTermsShown + 1)) {
      weights.push_back(group.class_weights[label]);
    }
    return Formula(weights, group.weight, entropy_);
  }

  std::string Ranking() const {
    TextTable table(ratio_ ? "lrrrrl" : "lrrl");
    const auto add_row = [&](std::vector<std::string> cells) {
      if (!ratio_) cells.erase(cells.begin() + 3, cells.begin() + 5);
      table.AddRow(std::move(cells));
    };
    add_row(
        {"column", measure_ + " after", "gain", "split information", "gain ratio", "best split"});
    for (const WorkedSplit& split : worked_.splits) {
      add_row({Name(split), Figure(split.impurity), Figure(split.fall),
               Figure(split.split_information), Figure(split.gain),
               split.branches.size() > 2
                   ? Count(split.branches.size(), "branch", "branches")
                   : ConditionText(schema_, split.branches[0].condition, kLevelsShown)});
    }
    return table.Render("  ");
  }

  std::string Working(const WorkedSplit& split) const {
    TextTable table("l");
    std::vector<std::string> terms;
    std::vector<double> weights;
    for (const auto& [condition, group] : split.branches) {
      weights.push_back(group.weight);
      if (terms.size() == kTermsShown) continue;
      table.AddRow({ConditionText(schema_, condition, kLevelsShown), GroupText(group),
                    absl::StrCat(measure_, " ", Figure(group.impurity))});
      terms.push_back(Share(group.weight, worked_.all.weight) + " x " + Figure(group.impurity));
    }
    if (const size_t more = weights.size() - terms.size(); more > 0) {
      table.AddRow({"and " + Count(more, "more branch", "more branches")});
      terms.emplace_back("...");
    }
    std::string text =
        absl::StrCat("\n", TerminalSafe(Name(split)), "\n", table.Render("  "), "  ", measure_,
                     " after = ", absl::StrJoin(terms, " + "), " = ", Figure(split.impurity),
                     "\n  gain = ", Figure(worked_.all.impurity), " - ", Figure(split.impurity),
                     " = ", Figure(split.fall), "\n");
    if (!ratio_) return text;
    return absl::StrCat(text, "  split information = ", Formula(weights, worked_.all.weight, true),
                        Figure(split.split_information), "\n  gain ratio = ", Figure(split.fall),
                        " / ", Figure(split.split_information), " = ", Figure(split.gain), "\n");
  }

  const v1::Schema& schema_;
  const WorkedSplits& worked_;
  const bool classifies_, entropy_, ratio_;
  const std::string measure_;
};

absl::Status RunSplits(SplitsFlags flags) {
  if (flags.options.tree().has_max_depth() || flags.options.tree().has_max_leaves()) {
    return BadInput(flags.options.tree().has_max_depth() ? "--max-depth" : "--max-leaves",
                    " does not apply to a single split");
  }
  HB_ASSIGN_OR_RETURN(const TrainingData data,
                      ReadTrainingData(DataSource::Path(flags.data), flags.read));
  for (const std::string& notice : data.notices) Notice(notice);
  const TableSource& table = *data.table;
  flags.options.set_model(v1::MODEL_KIND_TREE);
  flags.options.set_validation_fraction(0);
  HB_ASSIGN_OR_RETURN(const v1::TrainOptions options, ResolveOptions(table.info(), flags.options));
  HB_ASSIGN_OR_RETURN(RowSplit rows, SplitRows(table, SelectRows(options)));
  for (const std::string& condition : flags.where) {
    const std::string flag = "--where " + Quoted(condition);
    HB_RETURN_IF_ERROR(WithContext(FilterRows(table, condition, rows.train), flag));
    if (rows.train.empty()) return BadInput(flag, " leaves no row");
  }
  HB_ASSIGN_OR_RETURN(const WorkedSplits worked, WorkOutSplits(table, rows, options.tree()));
  const SplitsPrinter printer(table.schema(), options.tree().criterion(), worked);
  return flags.json ? PrintJson(printer.ToJson()) : Print(printer.Text());
}

}  // namespace

void AddSplitsCommand(CommandLine& line) {
  const auto flags = std::make_shared<SplitsFlags>();
  CLI::App& command = line.Add("splits", "Work out each column's best split",
                               [flags] { return RunSplits(*flags); });
  AddInput(command, "DATA", "A table", flags->data);
  AddRoleFlags(command, flags->read.roles);
  command
      .add_option("--where", flags->where,
                  "Use only such rows: Outlook=Sunny, 'age<=30'. May be given more than once")
      ->allow_extra_args(false)
      ->type_name("TEST");
  AddChoice(command, "--class-weight", "Weigh rows so that every class counts the same",
            {{"balanced", 1}}, [flags](int) { flags->options.set_balance_classes(true); });
  AddJsonFlag(command, flags->json);
  AddGrowthFlags(command, flags->options);
  AddReadFlags(command, flags->read.read);
}

}  // namespace hornbeam
