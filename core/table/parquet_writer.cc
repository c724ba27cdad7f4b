#include "core/table/parquet_writer.h"

#include <exception>
#include <utility>

#include "arrow/io/interfaces.h"
#include "core/table/arrow_support.h"
#include "core/util/parallel.h"
#include "core/util/status.h"
#include "parquet/column_writer.h"
#include "parquet/file_writer.h"
#include "parquet/schema.h"

namespace hornbeam {
namespace {

// A row group is held in memory until it is full.
constexpr int64_t kCellsPerRowGroup = int64_t{1} << 22;

class FileSink final : public arrow::io::OutputStream {
 public:
  explicit FileSink(std::unique_ptr<AtomicFile> file) : file_(std::move(file)) {}

  arrow::Status Write(const void* data, int64_t size) override {
    status_.Update(file_->Write({static_cast<const char*>(data), static_cast<size_t>(size)}));
    position_ += size;
    return arrow::Status::OK();
  }
  using arrow::io::OutputStream::Write;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  // Kept here, as a trip through Parquet's exceptions would lose its code.
  const absl::Status& status() const { return status_; }
  absl::Status Commit() { return status_.ok() ? file_->Commit() : status_; }

 private:
  const std::unique_ptr<AtomicFile> file_;
  absl::Status status_;
  int64_t position_ = 0;
};

template <typename Work>
absl::Status Catching(Work work) {
  try {
    work();
    return absl::OkStatus();
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("cannot write Parquet: ", error.what()));
  }
}

// `cell` gives a row's value, or nothing for a null.
template <typename Writer, typename Cell>
void WriteCells(parquet::ColumnWriter* writer, size_t rows, Cell cell) {
  std::vector<int16_t> present(rows);
  std::vector<typename Writer::T> values;
  values.reserve(rows);
  for (size_t row = 0; row < rows; ++row) {
    if (const std::optional<typename Writer::T> value = cell(row)) {
      present[row] = 1;
      values.push_back(*value);
    }
  }
  static_cast<Writer*>(writer)->WriteBatch(static_cast<int64_t>(rows), present.data(), nullptr,
                                           values.data());
}

void WriteColumn(const OutputColumn& column, const OutputValues& values,
                 parquet::ColumnWriter* writer) {
  using Text = std::optional<parquet::ByteArray>;
  if (column.kind == OutputColumn::Kind::kText) {
    const TextColumn& texts = *std::get<const TextColumn*>(values);
    WriteCells<parquet::ByteArrayWriter>(writer, texts.size(), [&](size_t row) {
      return texts[row].empty() ? Text() : Text(texts[row]);
    });
    return;
  }
  const auto& numbers = std::get<Column>(values);
  if (column.kind == OutputColumn::Kind::kLabel) {
    WriteCells<parquet::ByteArrayWriter>(writer, numbers.size(), [&](size_t row) {
      return numbers.missing(row) ? Text()
                                  : Text(std::string_view(column.labels[numbers.integer(row)]));
    });
    return;
  }
  WriteCells<parquet::DoubleWriter>(writer, numbers.size(), [&](size_t row) {
    return numbers.missing(row) ? std::nullopt : std::optional(numbers.number(row));
  });
}

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(std::unique_ptr<AtomicFile> file, std::vector<OutputColumn> columns)
      : sink_(std::make_shared<FileSink>(std::move(file))), columns_(std::move(columns)) {}

  void Open() {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(ArrowPool())->compression(parquet::Compression::SNAPPY);
    parquet::schema::NodeVector fields;
    for (const OutputColumn& column : columns_) {
      const bool is_number = column.kind == OutputColumn::Kind::kNumber;
      if (is_number) properties.disable_dictionary(column.name);
      fields.push_back(parquet::schema::PrimitiveNode::Make(
          column.name, parquet::Repetition::OPTIONAL,
          is_number ? parquet::LogicalType::None() : parquet::LogicalType::String(),
          is_number ? parquet::Type::DOUBLE : parquet::Type::BYTE_ARRAY));
    }
    const auto root =
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields);
    writer_ = parquet::ParquetFileWriter::Open(
        sink_, std::static_pointer_cast<parquet::schema::GroupNode>(root), properties.build());
  }

  absl::Status Write(std::span<const OutputValues> batch) override {
    if (group_ == nullptr || cells_in_group_ >= kCellsPerRowGroup) {
      HB_RETURN_IF_ERROR(Catching([&] { group_ = writer_->AppendBufferedRowGroup(); }));
      cells_in_group_ = 0;
    }
    cells_in_group_ += static_cast<int64_t>(RowCount(batch) * batch.size());
    HB_RETURN_IF_ERROR(ParallelForStatus(batch.size(), [&](size_t c) {
      return Catching(
          [&] { WriteColumn(columns_[c], batch[c], group_->column(static_cast<int>(c))); });
    }));
    return sink_->status();
  }

  absl::Status Finish() override {
    HB_RETURN_IF_ERROR(Catching([&] { writer_->Close(); }));
    return sink_->Commit();
  }

  std::vector<std::string> notices() const override { return {}; }

 private:
  const std::shared_ptr<FileSink> sink_;
  const std::vector<OutputColumn> columns_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
  parquet::RowGroupWriter* group_ = nullptr;
  int64_t cells_in_group_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableWriter>> OpenParquetWriter(std::unique_ptr<AtomicFile> file,
                                                               std::vector<OutputColumn> columns) {
  auto writer = std::make_unique<ParquetWriter>(std::move(file), std::move(columns));
  HB_RETURN_IF_ERROR(Catching([&] { writer->Open(); }));
  return writer;
}

}  // namespace hornbeam
