#include "core/table/validation_rows.h"

#include <algorithm>
#include <utility>

#include "core/table/batch_reader.h"
#include "core/table/block_source.h"
#include "core/table/column_storage.h"
#include "core/table/settled_column.h"
#include "core/table/typical_size.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

Column WithOneUnseenCode(const Column& codes, int levels) {
  NumberBuilder builder(codes.size());
  for (size_t row = 0; row < codes.size(); ++row) {
    codes.missing(row) ? builder.AddMissing()
                       : builder.Add(Number::Whole(std::min<int64_t>(codes.integer(row), levels)));
  }
  return std::move(builder).Finish();
}

// What a model's thresholds tell `predict`, from rows that are spread over the training table.
absl::StatusOr<std::vector<double>> TypicalSizes(const TableParts& table) {
  constexpr int64_t kRowsSampled = 1024;
  const size_t step = table.info.rows() / kRowsSampled + 1;
  std::vector<double> sizes(table.info.schema().features_size());
  for (int f = 0; f < std::ssize(sizes); ++f) {
    if (table.info.schema().features(f).type() != v1::COLUMN_TYPE_NUMBER) continue;
    std::vector<double> sample;
    for (const StoredColumn& part : table.columns[f]) {
      HB_ASSIGN_OR_RETURN(const Column values, part.ReadAll());
      for (size_t row = 0; row < values.size(); row += step) sample.push_back(values.number(row));
    }
    sizes[f] = TypicalSize(std::move(sample));
  }
  return sizes;
}

// Returns how many rows it dropped.
absl::StatusOr<int64_t> AddBatch(Batch batch, ColumnStore& store, TableParts& table) {
  const v1::Schema& schema = table.info.schema();
  const int classes = ClassCount(schema);
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (!batch.target.missing(row) && (classes == 0 || batch.target.integer(row) < classes))
      kept.push_back(row);
  }
  std::vector<Column> columns;
  for (int f = 0; f < schema.features_size(); ++f) {
    const Column& values = batch.features[f];
    columns.push_back(batch.unseen[f].empty()
                          ? values
                          : WithOneUnseenCode(values, schema.features(f).levels_size()));
  }
  columns.push_back(batch.target);
  if (table.weight) {
    const bool has_weights = std::ssize(batch.features) > schema.features_size();
    columns.push_back(has_weights ? batch.features.back()
                                  : Column::Of(std::vector<uint8_t>(batch.rows, 1)));
  }
  for (Column& column : columns)
    column = Narrow(kept.size() < batch.rows ? column.Gather(kept) : column);

  const auto row_number = [&](size_t row) { return batch.first_row + kept[row] + 1; };
  HB_RETURN_IF_ERROR(
      CheckFinite(columns[schema.features_size()], schema.target().name(), row_number));
  if (table.weight)
    HB_RETURN_IF_ERROR(CheckWeights(columns.back(), table.weight->name(), row_number));
  for (size_t c = 0; c < columns.size(); ++c) {
    HB_ASSIGN_OR_RETURN(table.columns[c].emplace_back(), store.Put(columns[c]));
  }
  table.info.set_rows(table.info.rows() + std::ssize(kept));
  table.info.set_validation_rows(table.info.validation_rows() + std::ssize(kept));
  if (table.info.rows() > kMaxRows)
    return BadInput("with it the table has more than ", kMaxRows, " rows");
  return static_cast<int64_t>(batch.rows - kept.size());
}

}  // namespace

absl::Status AddValidationRows(const DataSource& source, const ReadOptions& options,
                               ColumnStore& store, TableParts& table) {
  const std::string name = SourceName(source);
  BatchOptions reading = {.read = options, .with_target = true, .optional_feature = table.weight};
  HB_ASSIGN_OR_RETURN(reading.typical_sizes, TypicalSizes(table));
  HB_ASSIGN_OR_RETURN(const std::unique_ptr<BatchReader> reader,
                      BatchReader::Open(source, table.info.schema(), reading));
  int64_t dropped = 0;
  while (true) {
    HB_ASSIGN_OR_RETURN(std::optional<Batch> batch, reader->Next());
    if (!batch) break;
    const absl::StatusOr<int64_t> rows = AddBatch(*std::move(batch), store, table);
    if (!rows.ok()) return WithContext(rows.status(), name);
    dropped += *rows;
  }
  if (table.info.validation_rows() == 0)
    return BadInput(name, ": no row has a target that training knows");
  for (const std::string& notice : reader->notices())
    table.notices.push_back(absl::StrCat(name, ": ", notice));
  if (dropped > 0) {
    table.notices.push_back(absl::StrCat(name, ": dropped ", Count(dropped, "row"),
                                         " in which the target is missing or new"));
  }
  return absl::OkStatus();
}

}  // namespace hornbeam
