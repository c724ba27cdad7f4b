#include "coordinator/table_upload.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_replace.h"
#include "core/table/block_source.h"
#include "core/table/column_block.h"
#include "core/table/training_reader.h"
#include "core/table/value_format.h"
#include "core/util/status.h"
#include "rpc/wire.h"

namespace hornbeam {
namespace {

using google::protobuf::Value;

constexpr int64_t kSpillAfterBytes = 512 << 20;

absl::Status MixedForms() {
  return BadInput(
      "an upload holds a file's data, JSON rows or settled blocks, and only one of them");
}

ColumnRoles ToColumnRoles(const v1::TableRoles& roles) {
  return {.target = roles.target(),
          .task = static_cast<LearningTask>(roles.task()),
          .drop = {roles.drop().begin(), roles.drop().end()},
          .categorical = {roles.categorical().begin(), roles.categorical().end()},
          .numeric = {roles.numeric().begin(), roles.numeric().end()},
          .weight = roles.weight()};
}

void AppendText(std::string_view text, std::string& csv) {
  absl::StrAppend(&csv, "\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

bool AppendCell(const Value& value, std::string& csv) {
  if (value.has_string_value()) AppendText(value.string_value(), csv);
  if (value.has_number_value()) AppendNumber(value.number_value(), csv);
  if (value.has_bool_value()) csv.append(value.bool_value() ? "true" : "false");
  return !value.has_list_value() && !value.has_struct_value();
}

}  // namespace

absl::StatusOr<ReadOptions> ToReadOptions(const v1::CsvFormat& csv) {
  if (csv.delimiter().size() > 1) return BadInput("csv.delimiter takes one ASCII character");
  if (csv.skip_lines() < 0) return BadInput("csv.skip_lines may not be negative");
  if (!csv.decimal_mark().empty() && csv.decimal_mark() != "." && csv.decimal_mark() != ",") {
    return BadInput("csv.decimal_mark takes '.' or ','");
  }
  ReadOptions options = {.no_header = csv.has_header() && !csv.header(),
                         .header = csv.header(),
                         .delimiter = csv.delimiter()[0],
                         .encoding = csv.encoding(),
                         .skip_lines = csv.skip_lines(),
                         .decimal_mark = csv.decimal_mark()[0],
                         .missing = {csv.missing().begin(), csv.missing().end()}};
  if (csv.has_day_first()) {
    options.date_order = csv.day_first() ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  return options;
}

absl::Status TableUpload::Add(const v1::UploadTableRequest& request) {
  if (!std::exchange(begun_, true)) {
    HB_RETURN_IF_ERROR(Begin(request));
  } else if (request.has_roles() || request.has_csv() || request.has_info() ||
             !request.columns().empty()) {
    return BadInput("roles, csv, columns and info belong in an upload's first message");
  }

  const bool has_file = !request.data().empty() || !request.validation_data().empty();
  if (writer_ != nullptr) {
    if (has_file || !request.rows().empty()) return MixedForms();
    if (!request.has_block()) return absl::OkStatus();
    HB_ASSIGN_OR_RETURN(const Column block, ViewBlock(request.block()));
    return writer_->Add(request.block().column(), block);
  }
  if (request.has_block()) return MixedForms();
  if (!request.rows().empty()) HB_RETURN_IF_ERROR(AddRows(request));
  if (!has_file) return absl::OkStatus();
  if (rows_ > 0) return MixedForms();
  HB_RETURN_IF_ERROR(data_.Write(request.data()));
  return validation_data_.Write(request.validation_data());
}

absl::Status TableUpload::Begin(const v1::UploadTableRequest& request) {
  if (request.has_info()) {
    if (request.has_roles()) return MixedForms();
    HB_ASSIGN_OR_RETURN(writer_, TableFileWriter::Create(state_, request.info()));
    return absl::OkStatus();
  }
  if (request.roles().target().empty())
    return BadInput("an upload's first message needs roles.target");
  if (!v1::TargetKind_IsValid(request.roles().task())) return BadInput("roles.task is not known");
  HB_ASSIGN_OR_RETURN(options_.read, ToReadOptions(request.csv()));
  options_.roles = ToColumnRoles(request.roles());
  options_.spill_after_bytes = kSpillAfterBytes;
  columns_.assign(request.columns().begin(), request.columns().end());
  return absl::OkStatus();
}

absl::Status TableUpload::BeginRows(const v1::UploadTableRequest& request) {
  if (data_.size() > 0 || validation_data_.size() > 0) return MixedForms();
  if (columns_.empty()) {
    std::set<std::string> names;
    for (const google::protobuf::Struct& row : request.rows()) {
      for (const auto& [name, value] : row.fields()) names.insert(name);
    }
    columns_.assign(names.begin(), names.end());
  }
  if (columns_.empty() || columns_.size() > kMaxColumns) {
    return BadInput("rows have 1 to ", kMaxColumns, " columns");
  }
  known_columns_.insert(columns_.begin(), columns_.end());
  options_.read = {.header = true,
                   .delimiter = ',',
                   .decimal_mark = '.',
                   .date_order = options_.read.date_order,
                   .missing = options_.read.missing};
  std::string header;
  for (const std::string& name : columns_) {
    AppendText(name, header);
    header.push_back(',');
  }
  header.back() = '\n';
  return data_.Write(header);
}

absl::Status TableUpload::AddRows(const v1::UploadTableRequest& request) {
  if (rows_ == 0) HB_RETURN_IF_ERROR(BeginRows(request));
  std::string csv;
  for (const google::protobuf::Struct& row : request.rows()) {
    ++rows_;
    for (const auto& [name, value] : row.fields()) {
      if (known_columns_.contains(name)) continue;
      return BadInput("row ", rows_, " has the new column ", Quoted(name),
                      "; list it in `columns`");
    }
    for (const std::string& name : columns_) {
      const auto cell = row.fields().find(name);
      if (cell != row.fields().end() && !AppendCell(cell->second, csv)) {
        return BadInput("row ", rows_, ", column ", Quoted(name),
                        ": a cell cannot be a list or an object");
      }
      csv.push_back(',');
    }
    csv.back() = '\n';
    if (csv.size() > kChunkBytes) HB_RETURN_IF_ERROR(data_.Write(std::exchange(csv, {})));
  }
  return data_.Write(csv);
}

absl::Status TableUpload::Settle(v1::UploadTableResponse& response) {
  if (validation_data_.size() > 0) {
    HB_ASSIGN_OR_RETURN(const std::string_view bytes, validation_data_.Map());
    options_.validation = DataSource::Bytes("the validation data", bytes);
  }
  HB_ASSIGN_OR_RETURN(const std::string_view bytes, data_.Map());
  HB_ASSIGN_OR_RETURN(const TrainingData read,
                      ReadTrainingData(DataSource::Bytes("the uploaded table", bytes), options_));
  for (const std::string& notice : read.notices) response.add_notices(TerminalSafe(notice));
  HB_ASSIGN_OR_RETURN(writer_, TableFileWriter::Create(state_, read.table->info()));
  return ForEachBlock(*read.table,
                      [&](int column, const Column& block) { return writer_->Add(column, block); });
}

absl::StatusOr<v1::UploadTableResponse> TableUpload::Finish() {
  if (!begun_) return BadInput("the upload is empty");
  v1::UploadTableResponse response;
  if (writer_ == nullptr) HB_RETURN_IF_ERROR(Settle(response));
  HB_ASSIGN_OR_RETURN(*response.mutable_table_id(), writer_->Finish(tables_));
  *response.mutable_info() = writer_->info();
  return response;
}

}  // namespace hornbeam
