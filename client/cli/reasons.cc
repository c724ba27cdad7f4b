#include "client/cli/reasons.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <numeric>
#include <set>
#include <utility>

#include "client/cli/progress.h"
#include "client/cli/row_account.h"
#include "client/report/figures.h"
#include "core/table/table.h"
#include "core/table/table_writer.h"
#include "core/table/value_format.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Explaining is far slower than reading, so reading runs ahead to learn how much work there is.
class ReadAhead {
 public:
  explicit ReadAhead(BatchReader& reader) : reader_(reader) {}

  absl::StatusOr<std::optional<Batch>> Next() {
    while (!finished_ && (queue_.empty() || cells_ < kMostCells)) {
      HB_ASSIGN_OR_RETURN(std::optional<Batch> batch, reader_.Next());
      finished_ = !batch;
      if (finished_) break;
      rows_ += batch->rows;
      cells_ += Cells(*batch);
      queue_.push_back(*std::move(batch));
    }
    if (queue_.empty()) return std::nullopt;
    Batch batch = std::move(queue_.front());
    queue_.pop_front();
    cells_ -= Cells(batch);
    return batch;
  }

  int64_t rows() const { return rows_; }
  bool finished() const { return finished_; }

 private:
  static constexpr size_t kMostCells = size_t{16} << 20;
  static size_t Cells(const Batch& batch) {
    return batch.rows * (batch.features.size() + batch.kept.size());
  }

  BatchReader& reader_;
  std::deque<Batch> queue_;
  size_t cells_ = 0;
  int64_t rows_ = 0;
  bool finished_ = false;
};

// The output's columns, and their values for some rows.
class ReasonTable {
 public:
  ReasonTable(const Explainer& explainer, const ReasonOptions& options)
      : model_(explainer.model()),
        options_(options),
        count_(std::min(options.count, model_.schema().features_size())),
        classifies_(ClassCount(model_.schema()) > 0),
        label_(explainer.label()) {}

  std::vector<OutputColumn> Columns() const {
    using Kind = OutputColumn::Kind;
    const v1::ColumnSpec& target = model_.schema().target();
    std::vector<OutputColumn> columns;
    columns.reserve(options_.keep.size());
    for (const std::string& name : options_.keep) columns.push_back({name, Kind::kText});
    if (columns.empty()) columns.push_back({"row", Kind::kNumber});
    columns.push_back({"prediction",
                       classifies_ ? Kind::kLabel : Kind::kNumber,
                       {target.levels().begin(), target.levels().end()}});
    if (classifies_) {
      columns.push_back({absl::StrCat(model_.network().perceptron() ? "sum" : "probability",
                                      label_ ? "_" + target.levels(*label_) : ""),
                         Kind::kNumber});
    }
    if (model_.has_gate()) columns.push_back({"decided_by", Kind::kLabel, {"tree", "mlp"}});
    for (size_t rank = 1; rank <= count_; ++rank) {
      columns.push_back({absl::StrCat("reason_", rank), Kind::kText});
      columns.push_back({absl::StrCat("value_", rank), Kind::kText});
      columns.push_back({absl::StrCat("contribution_", rank), Kind::kNumber});
    }
    return columns;
  }

  // `rows` explain the batch's rows from `first` on.
  absl::Status Write(const Batch& batch, size_t first, const std::vector<Explanation>& rows,
                     TableWriter& writer) const {
    std::vector<OutputValues> values;
    std::deque<TextColumn> texts;
    const auto add_text = [&](auto text_of) {
      TextColumn& column = texts.emplace_back();
      for (size_t i = 0; i < rows.size(); ++i) column.Append(text_of(i));
      values.emplace_back(&column);
    };
    const auto add_numbers = [&](auto number_of) {
      std::vector<decltype(number_of(0))> numbers(rows.size());
      for (size_t i = 0; i < rows.size(); ++i) numbers[i] = number_of(i);
      values.emplace_back(Column::Of(std::move(numbers)));
    };
    for (const TextColumn& kept : batch.kept) add_text([&](size_t i) { return kept[first + i]; });
    if (batch.kept.empty())
      add_numbers([&](int64_t i) -> int64_t { return batch.first_row + first + i + 1; });
    if (classifies_) add_numbers([&](size_t i) { return rows[i].predicted; });
    add_numbers([&](size_t i) { return rows[i].explained; });
    if (model_.has_gate()) add_numbers([&](size_t i) -> int { return rows[i].by_network(); });

    std::vector<std::vector<int>> reasons;
    reasons.reserve(rows.size());
    for (const Explanation& row : rows) reasons.push_back(MainReasons(row, classifies_, count_));
    const v1::Schema& schema = model_.schema();
    for (size_t rank = 0; rank < count_; ++rank) {
      const auto has = [&](size_t i) { return rank < reasons[i].size(); };
      add_text([&](size_t i) { return has(i) ? schema.features(reasons[i][rank]).name() : ""; });
      add_text([&](size_t i) {
        return has(i) ? CellText(schema, batch, reasons[i][rank], first + i).value_or("") : "";
      });
      add_numbers([&](size_t i) { return has(i) ? rows[i].contributions[reasons[i][rank]] : NAN; });
    }
    return writer.Write(values);
  }

 private:
  const v1::Model& model_;
  const ReasonOptions& options_;
  const size_t count_;
  const bool classifies_;
  const std::optional<int> label_;
};

absl::StatusOr<std::unique_ptr<TableWriter>> OpenWriter(const std::string& path,
                                                        std::vector<OutputColumn> columns) {
  std::set<std::string_view> names;
  for (const OutputColumn& column : columns) {
    if (names.insert(column.name).second) continue;
    return BadInput("--keep would give the output two columns named ", Quoted(column.name));
  }
  return TableWriter::Open(path, std::move(columns));
}

}  // namespace

absl::StatusOr<int64_t> WriteReasons(const Explainer& explainer, BatchReader& reader,
                                     const ReasonOptions& options) {
  // Enough rows at a time to keep every thread busy on each tree, within bounded memory.
  constexpr size_t kCellsPerThread = 1 << 20;
  const size_t width = explainer.model().schema().features_size() + explainer.predictor().width();
  const size_t step = std::clamp<size_t>(kCellsPerThread / width, 128, 8192) * ThreadCount();
  const ReasonTable table(explainer, options);
  HB_ASSIGN_OR_RETURN(const auto writer, OpenWriter(options.path, table.Columns()));
  ReadAhead batches(reader);
  ProgressDisplay display;
  while (true) {
    HB_ASSIGN_OR_RETURN(const std::optional<Batch> batch, batches.Next());
    if (!batch) break;
    for (size_t first = 0; first < batch->rows; first += step) {
      const size_t count = std::min(step, batch->rows - first);
      std::vector<Column> features;
      features.reserve(batch->features.size());
      for (const Column& column : batch->features)
        features.push_back(column.Slice(first, first + count));
      const auto progress = [&](double share) {
        const int64_t done = batch->first_row + first + share * count;
        display.Show(1.0 * done / batches.rows(),
                     absl::StrCat(Count(done), "/", Count(batches.rows()),
                                  batches.finished() ? " rows" : " rows read so far"));
      };
      HB_RETURN_IF_ERROR(
          table.Write(*batch, first, explainer.Explain(features, progress), *writer));
    }
  }
  HB_RETURN_IF_ERROR(writer->Finish());
  for (const std::string& notice : reader.notices()) Notice(notice);
  for (const std::string& notice : writer->notices()) Notice(notice);
  return batches.rows();
}

}  // namespace hornbeam
