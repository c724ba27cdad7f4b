// The target and the weights of settled_column.h.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/table/column_storage.h"
#include "core/table/settled_column.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kMostCodes = 20;

absl::StatusOr<LearningTask> ChooseTask(const ColumnSurvey& survey, const Settling& settling,
                                        const std::string& name) {
  const Declared declared = settling.plan.declared[*settling.plan.target];
  if (declared != Declared::kNothing) {
    return declared == Declared::kNumeric ? LearningTask::kRegression
                                          : LearningTask::kClassification;
  }
  if (settling.options.roles.task != LearningTask::kDetect) return settling.options.roles.task;
  const v1::ColumnType type = ChooseType(survey, Declared::kNothing);
  if (type == v1::COLUMN_TYPE_CATEGORY) return LearningTask::kClassification;
  const size_t distinct = survey.distinct_numbers.size();
  if (type == v1::COLUMN_TYPE_TIMESTAMP || distinct > kMostCodes) return LearningTask::kRegression;
  if (distinct == 2) return LearningTask::kClassification;
  if (distinct == 1 || survey.has_fraction) return LearningTask::kRegression;
  return BadInput("the target ", name, " holds ", distinct,
                  " different whole numbers, which could be classes or quantities; pass --task "
                  "classification or --task regression");
}

// 1 and 1.0 are one class, under the shorter spelling.
void MergeEqualNumbers(std::vector<std::string>& labels) {
  const auto same = [](const std::string& a, const std::string& b) {
    Number first, second;
    return ParsePlainNumber(a, first) && ParsePlainNumber(b, second) && first == second;
  };
  labels.erase(std::ranges::unique(labels, same).begin(), labels.end());
}

// The end of a message, if a target that is mostly numbers was taken for labels.
std::string WhyNotNumbers(const ColumnSurvey& survey) {
  if (survey.numbers <= survey.words) return "";
  if (!survey.first_words.empty())
    return "; it is not read as numbers because of " + survey.first_words[0].Describe();
  const bool many = survey.distinct_numbers.size() > kMostCodes;
  return many ? "; pass --task regression if it holds quantities" : "";
}

absl::StatusOr<ColumnMeaning> DescribeClasses(const ColumnSurvey& survey,
                                              const Settling& settling) {
  ScannedTable& table = settling.table;
  const int column = *settling.plan.target;
  HB_ASSIGN_OR_RETURN(ColumnMeaning meaning,
                      DecideMeaning(survey, {table.header(), column, settling.options.read,
                                             Declared::kCategorical}));
  if (!table.IsAllText(column)) HB_RETURN_IF_ERROR(table.Scan({{{column, PieceForm::kText}}}));
  HB_ASSIGN_OR_RETURN(Levels levels, FindLevels(table, column, settling.missing));
  const std::string name = Quoted(meaning.spec.name());
  const std::string odd_cell = WhyNotNumbers(survey);
  if (levels.too_many && levels.count <= kMaxClasses) {
    return BadInput("the target ", name, " has more than ", kMaxLevelBytes >> 20, " MiB of labels");
  }
  if (levels.count > kMaxClasses) {
    return BadInput("the target ", name, " has more than ", kMaxClasses, " classes", odd_cell);
  }
  const bool asked = settling.options.roles.task == LearningTask::kClassification ||
                     settling.plan.declared[column] == Declared::kCategorical;
  if (!asked && levels.cells >= kFewestRowsToLeaveOut &&
      10 * std::ssize(levels.texts) > 9 * levels.cells) {
    return BadInput("the target ", name, " has a different label in nearly every row", odd_cell,
                    "; check --target, or pass --task classification");
  }
  if (!asked && !odd_cell.empty()) {
    meaning.notices.push_back(absl::StrCat("the target ", name, " is read as classes", odd_cell));
  }
  if (settling.plan.declared[column] != Declared::kCategorical && survey.words == 0)
    MergeEqualNumbers(levels.texts);
  NoteCaseTwins(levels.texts, meaning);
  meaning.spec.mutable_levels()->Assign(levels.texts.begin(), levels.texts.end());
  return meaning;
}

// A word among a target's or a weight's numbers would cost the whole row, so the user must say so.
absl::StatusOr<ColumnMeaning> DescribeQuantities(const ColumnSurvey& survey,
                                                 const Settling& settling, int column) {
  const std::string name = Quoted(settling.table.header().columns[column].name);
  if (survey.dates > survey.numbers) {
    return BadInput("column ", name,
                    " holds dates where numbers are needed; turn them into days since some start",
                    column == settling.plan.target ? ", or pass --task classification" : "");
  }
  HB_ASSIGN_OR_RETURN(ColumnMeaning meaning,
                      DecideMeaning(survey, {settling.table.header(), column, settling.options.read,
                                             Declared::kNumeric}));
  meaning.spec.set_type(v1::COLUMN_TYPE_NUMBER);
  if (settling.plan.declared[column] != Declared::kNumeric && meaning.spec.words_are_missing()) {
    meaning.spec.set_words_are_missing(false);
    meaning.notices.pop_back();
  }
  return meaning;
}

}  // namespace

absl::Status CheckWeights(const Column& weights, const std::string& name,
                          absl::FunctionRef<int64_t(size_t row)> row_number) {
  for (size_t row = 0; row < weights.size(); ++row) {
    const double weight = weights.number(row);
    if (std::isfinite(weight) && weight >= 0) continue;
    return BadInput("row ", row_number(row), ", column ", Quoted(name), ": the weight is ",
                    std::isnan(weight) ? "missing" : FormatNumber(weight),
                    "; it must be finite and not negative");
  }
  return absl::OkStatus();
}

absl::Status CheckFinite(const Column& target, const std::string& name,
                         absl::FunctionRef<int64_t(size_t row)> row_number) {
  for (size_t row = 0; HasFloatingStorage(target) && row < target.size(); ++row) {
    if (!std::isinf(target.number(row))) continue;
    return BadInput("row ", row_number(row), ", column ", Quoted(name),
                    ": the target is infinite; mend it, or pass --missing inf,-inf");
  }
  return absl::OkStatus();
}

absl::StatusOr<SettledColumn> SettleTarget(const Settling& settling) {
  ScannedTable& table = settling.table;
  const int column = *settling.plan.target;
  const std::string& name = table.header().columns[column].name;
  HB_ASSIGN_OR_RETURN(const ColumnSurvey survey,
                      SurveyColumn(table, column, settling.missing, /*count_numbers=*/true));
  if (survey.present() == 0)
    return BadInput("the target ", Quoted(name), " is missing in every row");
  HB_ASSIGN_OR_RETURN(const LearningTask task, ChooseTask(survey, settling, Quoted(name)));
  SettledColumn target;
  HB_ASSIGN_OR_RETURN(target.meaning, task == LearningTask::kClassification
                                          ? DescribeClasses(survey, settling)
                                          : DescribeQuantities(survey, settling, column));
  const CellEncoder encoder(target.meaning.spec, {});
  for (size_t block = 0; block < table.blocks(); ++block) {
    HB_ASSIGN_OR_RETURN(const Piece piece, table.Get(column, block));
    HB_ASSIGN_OR_RETURN(const Column values,
                        EncodePiece(table, block, piece, encoder, target.meaning.convention));
    HB_RETURN_IF_ERROR(
        CheckFinite(values, name, [&](size_t row) { return table.RowNumber(block, row); }));
    HB_ASSIGN_OR_RETURN(target.parts.emplace_back(),
                        settling.store.Put(table.DropMissing(block, values)));
    table.Release(column, block);
  }
  target.present = table.rows();
  if (const int64_t dropped = table.file_rows() - table.rows(); dropped > 0) {
    target.meaning.notices.push_back(absl::StrCat(
        "dropped ", Count(dropped, "row"), " in which the target ", Quoted(name), " is missing"));
  }
  return target;
}

absl::StatusOr<SettledColumn> SettleWeight(const Settling& settling) {
  const int column = *settling.plan.weight;
  HB_ASSIGN_OR_RETURN(
      const ColumnSurvey survey,
      SurveyColumn(settling.table, column, settling.missing, /*count_numbers=*/false));
  SettledColumn weight = {.present = settling.table.rows()};
  HB_ASSIGN_OR_RETURN(weight.meaning, DescribeQuantities(survey, settling, column));
  HB_RETURN_IF_ERROR(EncodeColumn(settling, column, weight));
  for (size_t block = 0; block < weight.parts.size(); ++block) {
    HB_ASSIGN_OR_RETURN(const Column values, weight.parts[block].ReadAll());
    HB_RETURN_IF_ERROR(CheckWeights(values, weight.meaning.spec.name(), [&](size_t row) {
      return settling.table.RowNumber(block, row);
    }));
  }
  return weight;
}

}  // namespace hornbeam
