// One pass over the file leaves every column as pieces. The target is settled first, since rows
// without one are dropped; then each feature is typed, judged and encoded.
#include "core/table/training_reader.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/table/column_names.h"
#include "core/table/column_report.h"
#include "core/table/settled_column.h"
#include "core/table/target_leak.h"
#include "core/table/validation_rows.h"
#include "core/table/value_format.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using Role = ColumnPlan::Role;

// A table that stays in memory is best read in few blocks, which then need no joining.
constexpr int64_t kBlockCellsInMemory = int64_t{1} << 26;
constexpr size_t kMostColumnsNamed = 8;
constexpr size_t kMostColumnNotices = 20;

struct ColumnState {
  SettledColumn settled;
  // Why it cannot be read. Only an inspection goes on past that.
  absl::Status failure;
  bool left_out = false;
};

class TrainingReader {
 public:
  TrainingReader(const TrainingReadOptions& options, bool inspecting)
      : options_(options),
        inspecting_(inspecting),
        missing_(options.read.missing),
        store_(options.spill_after_bytes) {}

  absl::Status Read(const DataSource& data) {
    HB_RETURN_IF_ERROR(Open(data));
    for (int column = 0; inspecting_ && column < std::ssize(columns_); ++column) {
      if (header().columns[column].is_binary && column != plan_.target && column != plan_.weight)
        HB_RETURN_IF_ERROR(Try(column, [&](SettledColumn&) { return CheckIsText(column); }));
    }
    HB_RETURN_IF_ERROR(table_->Scan(FirstRequests()));
    if (table_->rows() == 0) return BadInput("it has column names but no rows");
    for (const std::optional<int> column : {plan_.target, plan_.weight}) {
      if (!column) continue;
      HB_RETURN_IF_ERROR(Try(*column, [&](SettledColumn& settled) {
        HB_ASSIGN_OR_RETURN(
            settled, column == plan_.target ? SettleTarget(settling()) : SettleWeight(settling()));
        return absl::OkStatus();
      }));
    }
    return SettleFeatures();
  }

  // Leaves the reader without its columns.
  TableParts TakeParts() {
    TableParts parts = {.notices = Notices()};
    parts.info.set_rows(table_->rows());
    parts.info.set_weighted(plan_.weight.has_value());
    const auto take = [&](int column) {
      parts.columns.push_back(std::move(columns_[column].settled.parts));
      return std::move(columns_[column].settled.meaning.spec);
    };
    for (const int column : features_) {
      if (!columns_[column].left_out && columns_[column].failure.ok())
        *parts.info.mutable_schema()->add_features() = take(column);
    }
    *parts.info.mutable_schema()->mutable_target() = take(*plan_.target);
    if (plan_.weight) parts.weight = take(*plan_.weight);
    return parts;
  }

  absl::StatusOr<DataReport> Report() {
    DataReport report = {header().format, table_->file_rows(),
                         std::vector<ColumnReport>(columns_.size()), Notices()};
    HB_RETURN_IF_ERROR(ParallelForStatus(columns_.size(), [&](size_t column) {
      HB_ASSIGN_OR_RETURN(report.columns[column], ReportOn(static_cast<int>(column)));
      return absl::OkStatus();
    }));
    // A separator at the end of each line makes no column.
    for (size_t column = columns_.size(); column-- > 0;) {
      if (IsPadding(static_cast<int>(column)))
        report.columns.erase(report.columns.begin() + static_cast<int>(column));
    }
    return report;
  }

  ColumnStore& store() { return store_; }

 private:
  const SourceHeader& header() const { return source_->header(); }
  Settling settling() { return {*table_, store_, plan_, options_, missing_}; }

  absl::Status Open(const DataSource& data) {
    SourceOptions options = {.read = options_.read};
    if (!options_.roles.target.empty()) options.Expect(options_.roles.target);
    if (!options_.spill_after_bytes) options.block_cells = kBlockCellsInMemory;
    HB_ASSIGN_OR_RETURN(source_, BlockSource::Open(data, std::move(options)));
    if (options_.roles.target.empty() && !inspecting_) {
      return BadInput("name the column to predict with --target; the columns are ",
                      ColumnNames(header()).List());
    }
    HB_ASSIGN_OR_RETURN(plan_, PlanColumns(header(), options_.roles));
    table_.emplace(*source_, store_);
    columns_.resize(header().columns.size());
    return absl::OkStatus();
  }

  // A pass of its own, so that a failure does not end the reading of the other columns.
  absl::Status CheckIsText(int column) {
    HB_ASSIGN_OR_RETURN(const std::unique_ptr<BlockCursor> cursor, source_->Start());
    while (true) {
      HB_ASSIGN_OR_RETURN(const auto wave, ReadWave(*cursor, {{{column, PieceForm::kText}}}));
      if (wave.empty()) return absl::OkStatus();
    }
  }

  // Also lists the features. An inspection reads dropped columns as features, to report on them.
  std::vector<ColumnRequest> FirstRequests() {
    std::vector<ColumnRequest> requests;
    for (int column = 0; column < std::ssize(columns_); ++column) {
      if (!columns_[column].failure.ok()) continue;
      const Role role = plan_.roles[column];
      const bool is_feature = role == Role::kFeature || (role == Role::kDropped && inspecting_);
      const std::string& unreadable = header().columns[column].unreadable_type;
      if (is_feature && !unreadable.empty() && plan_.declared[column] == Declared::kNothing) {
        columns_[column] = {.settled = {.unusable = "values of type " + unreadable},
                            .left_out = true};
        continue;
      }
      if (is_feature) features_.push_back(column);
      if (role == Role::kDropped && !inspecting_) continue;
      const bool as_text =
          plan_.declared[column] == Declared::kCategorical || missing_.has_numbers() ||
          (role == Role::kTarget && options_.roles.task == LearningTask::kClassification);
      const bool may_be_labels =
          role == Role::kTarget && options_.roles.task == LearningTask::kDetect;
      requests.push_back({column, as_text         ? PieceForm::kText
                                  : may_be_labels ? PieceForm::kTypedUnlessFew
                                                  : PieceForm::kTyped});
    }
    return requests;
  }

  absl::Status Try(int column, absl::FunctionRef<absl::Status(SettledColumn&)> step) {
    ColumnState& state = columns_[column];
    if (state.failure.ok()) state.failure = step(state.settled);
    return inspecting_ && absl::IsInvalidArgument(state.failure) ? absl::OkStatus() : state.failure;
  }

  absl::Status ForEachFeature(absl::FunctionRef<absl::Status(int column, SettledColumn&)> step) {
    return ParallelForStatus(features_.size(), [&](size_t i) {
      return Try(features_[i], [&](SettledColumn& settled) { return step(features_[i], settled); });
    });
  }

  absl::Status SettleFeatures() {
    HB_RETURN_IF_ERROR(ForEachFeature([&](int column, SettledColumn& settled) {
      HB_ASSIGN_OR_RETURN(settled, TypeFeature(settling(), column));
      return absl::OkStatus();
    }));
    std::vector<ColumnRequest> misjudged;
    for (const int column : features_) {
      const bool is_category =
          columns_[column].settled.meaning.spec.type() == v1::COLUMN_TYPE_CATEGORY;
      if (is_category && !table_->IsAllText(column))
        misjudged.push_back({column, PieceForm::kText});
    }
    if (!misjudged.empty()) HB_RETURN_IF_ERROR(table_->Scan(misjudged));
    HB_RETURN_IF_ERROR(ForEachFeature([&](int column, SettledColumn& settled) {
      return JudgeFeature(settling(), column, settled);
    }));
    HB_RETURN_IF_ERROR(LeaveOutUnusable());
    return ForEachFeature([&](int column, SettledColumn& settled) {
      if (settled.too_many_levels && !columns_[column].left_out) {
        return BadInput("column ", Quoted(settled.meaning.spec.name()), " has more than ",
                        kMaxLevels, " different values, or ", kMaxLevelBytes >> 20,
                        " MiB of them; --drop it");
      }
      const bool wanted = !settled.too_many_levels && (inspecting_ || !columns_[column].left_out);
      HB_RETURN_IF_ERROR(wanted ? EncodeColumn(settling(), column, settled) : absl::OkStatus());
      table_->Release(column);
      return absl::OkStatus();
    });
  }

  bool IsPadding(int column) const {
    const ColumnState& state = columns_[column];
    return header().columns[column].unnamed && state.left_out && state.settled.present == 0;
  }

  // If no feature is of use, they all stay: those with values, or else those with names.
  absl::Status LeaveOutUnusable() {
    std::vector<int> candidates = features_;
    std::erase_if(candidates, [&](int column) { return plan_.roles[column] == Role::kDropped; });
    const auto worth = [&](int column) {
      const SettledColumn& settled = columns_[column].settled;
      if (settled.unusable.empty() || plan_.declared[column] != Declared::kNothing) return 3;
      return settled.present > 0 ? 2 : header().columns[column].unnamed ? 0 : 1;
    };
    int best = 0;
    for (const int column : candidates) best = std::max(best, worth(column));
    for (const int column : candidates)
      columns_[column].left_out = worth(column) < std::max(best, 1);
    if (best == 0 && !inspecting_)
      return BadInput("it has no column to learn from besides the target");
    return absl::OkStatus();
  }

  std::vector<std::string> Notices() const {
    std::vector<std::string> notices = table_->notices();
    std::vector<std::string> about_features;
    // By the reason, and whether a flag could keep the column.
    std::map<std::pair<std::string, bool>, std::vector<std::string>> left_out;
    for (int column = 0; column < std::ssize(columns_); ++column) {
      const ColumnState& state = columns_[column];
      const std::vector<std::string>& own = state.settled.meaning.notices;
      if (plan_.roles[column] == Role::kDropped || IsPadding(column)) continue;
      if (state.left_out) {
        const bool can_keep = state.settled.present > 0 && !state.settled.too_many_levels;
        left_out[{state.settled.unusable, can_keep}].push_back(
            Quoted(header().columns[column].name));
      }
      std::vector<std::string>& list =
          plan_.roles[column] == Role::kFeature ? about_features : notices;
      list.insert(list.end(), own.begin(), own.end());
    }
    for (auto& [why, names] : left_out) {
      notices.push_back(LeftOutNotice(why.first, why.second, std::move(names)));
    }
    if (!inspecting_ && about_features.size() > kMostColumnNotices) {
      const size_t more = about_features.size() - kMostColumnNotices;
      about_features.resize(kMostColumnNotices);
      about_features.push_back(absl::StrCat("`hornbeam inspect` shows ",
                                            Count(static_cast<int64_t>(more), "more notice")));
    }
    notices.insert(notices.end(), about_features.begin(), about_features.end());
    return notices;
  }

  static std::string LeftOutNotice(const std::string& reason, bool can_keep,
                                   std::vector<std::string> names) {
    const size_t count = names.size();
    names.resize(std::min(count, kMostColumnsNamed));
    return absl::StrCat(
        "left out ", absl::StrJoin(names, ", "),
        count > names.size() ? absl::StrCat(" and ", count - names.size(), " more") : "",
        count == 1 ? ", which holds " : ", which hold ", reason,
        can_keep ? "; --numeric or --categorical keeps a column" : "");
  }

  absl::StatusOr<ColumnReport> ReportOn(int column) const {
    const ColumnState& state = columns_[column];
    const Role role = plan_.roles[column];
    HB_ASSIGN_OR_RETURN(ColumnReport report,
                        DescribeColumn(state.settled, role == Role::kTarget ? table_->file_rows()
                                                                            : table_->rows()));
    constexpr std::string_view kRoleNames[] = {"feature", "target", "weight", "dropped"};
    report.name = header().columns[column].name;
    report.role = kRoleNames[static_cast<int>(role)];
    if (role != Role::kDropped && (state.left_out || !state.failure.ok())) {
      report.role = state.failure.ok() ? "left out" : "unreadable";
      report.reason = state.failure.ok() ? state.settled.unusable : state.failure.message();
    }
    return report;
  }

  const TrainingReadOptions& options_;
  const bool inspecting_;
  const MissingSpellings missing_;
  ColumnStore store_;
  std::unique_ptr<BlockSource> source_;
  ColumnPlan plan_;
  std::optional<ScannedTable> table_;
  std::vector<ColumnState> columns_;
  std::vector<int> features_;
};

}  // namespace

absl::StatusOr<TrainingData> ReadTrainingData(const DataSource& source,
                                              const TrainingReadOptions& options) {
  if (options.validation && !source.bytes && source.name == "-" &&
      options.validation->name == "-") {
    return BadInput("DATA and --validation cannot both be standard input");
  }
  TrainingReader reader(options, /*inspecting=*/false);
  HB_RETURN_IF_ERROR(WithContext(reader.Read(source), SourceName(source)));
  TableParts parts = reader.TakeParts();
  if (options.validation)
    HB_RETURN_IF_ERROR(AddValidationRows(*options.validation, options.read, reader.store(), parts));
  TrainingData data = {.notices = std::move(parts.notices)};
  HB_ASSIGN_OR_RETURN(data.table,
                      reader.store().MakeTable(std::move(parts.info), std::move(parts.columns)));
  HB_ASSIGN_OR_RETURN(const std::vector<std::string> leaks, FindTargetLeaks(*data.table));
  data.notices.insert(data.notices.end(), leaks.begin(), leaks.end());
  return data;
}

absl::StatusOr<DataReport> InspectData(const DataSource& source,
                                       const TrainingReadOptions& options) {
  TrainingReader reader(options, /*inspecting=*/true);
  HB_RETURN_IF_ERROR(WithContext(reader.Read(source), SourceName(source)));
  return reader.Report();
}

}  // namespace hornbeam
