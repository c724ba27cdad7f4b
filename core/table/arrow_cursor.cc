#include "core/table/arrow_cursor.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "arrow/chunked_array.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/reader.h"
#include "arrow/record_batch.h"
#include "arrow/util/key_value_metadata.h"
#include "arrow/util/utf8.h"
#include "core/table/arrow_piece.h"
#include "core/table/arrow_support.h"
#include "core/table/column_survey.h"
#include "core/table/value_format.h"
#include "core/util/status.h"
#include "parquet/arrow/reader.h"
#include "parquet/metadata.h"

namespace hornbeam {
namespace {

using Chunks = std::shared_ptr<arrow::ChunkedArray>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

constexpr int64_t kMinBlockRows = 1024;
constexpr int64_t kMaxBlockRows = int64_t{1} << 20;
constexpr int64_t kParquetBufferBytes = 1 << 16;

// What pandas lists as a frame's index. Anything else there matches no name.
nlohmann::json IndexColumns(const arrow::Schema& schema) {
  const std::string text = schema.HasMetadata() ? schema.metadata()->Get("pandas").ValueOr("") : "";
  nlohmann::json pandas = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  return pandas.is_object() ? std::move(pandas["index_columns"]) : nlohmann::json();
}

class ArrowCursor : public BlockCursor {
 public:
  const SourceHeader& header() const override { return header_; }

 protected:
  using ReadChunks = std::function<absl::StatusOr<Chunks>(int column)>;

  absl::Status Describe(const arrow::Schema& schema, std::string format,
                        const SourceOptions& options) {
    header_.format = std::move(format);
    points_ = PointsUnder(DeclaredDecimalMark(options.read));
    block_rows_ = std::clamp(options.block_cells / std::max(schema.num_fields(), 1), kMinBlockRows,
                             kMaxBlockRows);
    const nlohmann::json index_columns = IndexColumns(schema);
    arrow::util::InitializeUTF8();
    for (const auto& field : schema.fields()) {
      const size_t number = header_.columns.size() + 1;
      if (!arrow::util::ValidateUTF8(field->name()))
        return BadInput("the name of column ", number, " is not UTF-8");
      const std::string_view name = Trim(field->name());
      header_.columns.push_back(
          {.name = name.empty() ? absl::StrCat("c", number) : std::string(name),
           .unnamed = name.empty(),
           .is_index = std::find(index_columns.begin(), index_columns.end(), field->name()) !=
                       index_columns.end(),
           .unreadable_type = IsReadableType(*field->type()) ? "" : field->type()->ToString(),
           .is_binary = IsBinaryType(*field->type())});
    }
    return absl::OkStatus();
  }

  int64_t block_rows() const { return block_rows_; }
  Wave OneBlock(int64_t rows, ReadChunks read) const {
    Wave wave;
    if (rows > 0) wave.push_back(std::make_unique<ArrowBlock>(*this, rows, std::move(read)));
    return wave;
  }

 private:
  class ArrowBlock final : public Block {
   public:
    ArrowBlock(const ArrowCursor& cursor, int64_t rows, ReadChunks read)
        : cursor_(cursor), rows_(rows), read_(std::move(read)) {}

    absl::Status Load() override { return absl::OkStatus(); }
    size_t rows() const override { return rows_; }
    absl::StatusOr<Piece> Read(const ColumnRequest& request) override {
      absl::StatusOr<Piece> piece = Convert(request);
      if (piece.ok()) return piece;
      return WithContext(piece.status(),
                         "column " + Quoted(cursor_.header_.columns[request.column].name));
    }

   private:
    absl::StatusOr<Piece> Convert(const ColumnRequest& request) {
      HB_ASSIGN_OR_RETURN(const Chunks chunks, read_(request.column));
      if (!chunks || chunks->length() != rows_)
        return BadInput("the file is damaged: rows are missing");
      return PieceFromArrow(*chunks, request.form, cursor_.points_);
    }

    const ArrowCursor& cursor_;
    const int64_t rows_;
    const ReadChunks read_;
  };

  SourceHeader header_;
  Points points_ = Points::kOpen;
  int64_t block_rows_ = 0;
};

// A writer gives up its dictionary on text that seldom repeats, and rebuilding one is slow.
bool IsDictionaryOfText(const parquet::FileMetaData& metadata, int leaf) {
  if (!metadata.schema()->Column(leaf)->logical_type()->is_string() ||
      metadata.num_row_groups() == 0)
    return false;
  const auto group = metadata.RowGroup(0);
  const auto chunk = group->ColumnChunk(leaf);
  const auto is_plain_data = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding == parquet::Encoding::PLAIN;
  };
  return chunk->has_dictionary_page() &&
         std::ranges::none_of(chunk->encoding_stats(), is_plain_data);
}

absl::Status Damaged(const std::exception& error) {
  return FromArrow(arrow::Status::Invalid("damaged Parquet: ", error.what()));
}

// Each column is decoded by the thread that asks for it, and only if it is asked for.
class ParquetCursor final : public ArrowCursor {
 public:
  absl::Status Open(const InputFile& file, const SourceOptions& options) try {
    HB_ASSIGN_OR_RETURN(auto bytes, file.RandomAccess());
    parquet::ReaderProperties reading(ArrowPool());
    reading.enable_buffered_stream();
    reading.set_buffer_size(kParquetBufferBytes);
    reading.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    HB_RETURN_IF_ERROR(WithContext(FromArrow(builder.Open(std::move(bytes), reading)),
                                   "damaged or unfinished Parquet"));

    const std::shared_ptr<parquet::FileMetaData> metadata = builder.raw_reader()->metadata();
    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
      properties.set_read_dictionary(leaf, IsDictionaryOfText(*metadata, leaf));
    }
    HB_ASSIGN_OR_RETURN(
        reader_, FromArrow(builder.memory_pool(ArrowPool())->properties(properties)->Build()));
    std::shared_ptr<arrow::Schema> schema;
    HB_RETURN_IF_ERROR(FromArrow(reader_->GetSchema(&schema)));
    rows_left_ = metadata->num_rows();
    columns_.resize(schema->num_fields());
    return Describe(*schema, "Parquet", options);
  } catch (const std::exception& error) {
    return Damaged(error);
  }

  absl::StatusOr<Wave> Next() override {
    const int64_t rows = std::min(rows_left_, block_rows());
    rows_left_ -= rows;
    return OneBlock(rows, [this, rows](int column) { return ReadColumn(column, rows); });
  }

 private:
  absl::StatusOr<Chunks> ReadColumn(int column, int64_t rows) try {
    std::unique_ptr<parquet::arrow::ColumnReader>& reader = columns_[column];
    if (!reader) HB_RETURN_IF_ERROR(FromArrow(reader_->GetColumn(column, &reader)));
    Chunks chunks;
    HB_RETURN_IF_ERROR(FromArrow(reader->NextBatch(rows, &chunks)));
    // A reader holds buffers several times the size of its values.
    if (rows_left_ == 0) reader.reset();
    return chunks;
  } catch (const std::exception& error) {
    return Damaged(error);
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<std::unique_ptr<parquet::arrow::ColumnReader>> columns_;
  int64_t rows_left_ = 0;
};

class IpcCursor final : public ArrowCursor {
 public:
  absl::Status Open(const InputFile& file, const SourceOptions& options) {
    auto reading = arrow::ipc::IpcReadOptions::Defaults();
    reading.use_threads = false;
    reading.memory_pool = ArrowPool();
    reading.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    if (file.format() == FileFormat::kArrowStream) {
      HB_ASSIGN_OR_RETURN(const auto bytes, file.Stream());
      HB_ASSIGN_OR_RETURN(stream_,
                          FromArrow(arrow::ipc::RecordBatchStreamReader::Open(bytes, reading)));
    } else {
      HB_ASSIGN_OR_RETURN(const auto bytes, file.RandomAccess());
      HB_ASSIGN_OR_RETURN(file_,
                          FromArrow(arrow::ipc::RecordBatchFileReader::Open(bytes, reading)));
    }
    return Describe(*(stream_ ? stream_->schema() : file_->schema()), "Arrow IPC", options);
  }

  // Small batches are joined and large ones cut.
  absl::StatusOr<Wave> Next() override {
    std::vector<BatchPtr> batches;
    int64_t rows = 0;
    while (rows < block_rows()) {
      if (!rest_ || rest_->num_rows() == 0) {
        HB_ASSIGN_OR_RETURN(rest_, ReadBatch());
        if (!rest_) break;
        HB_RETURN_IF_ERROR(FromArrow(rest_->ValidateFull()));
      }
      batches.push_back(rest_->Slice(0, block_rows() - rows));
      rest_ = rest_->Slice(batches.back()->num_rows());
      rows += batches.back()->num_rows();
    }
    return OneBlock(rows, [batches = std::move(batches)](int column) {
      arrow::ArrayVector arrays;
      for (const BatchPtr& batch : batches) arrays.push_back(batch->column(column));
      return std::make_shared<arrow::ChunkedArray>(std::move(arrays));
    });
  }

 private:
  // Null at the end.
  absl::StatusOr<BatchPtr> ReadBatch() {
    if (stream_) return FromArrow(stream_->Next());
    if (next_batch_ == file_->num_record_batches()) return nullptr;
    return FromArrow(file_->ReadRecordBatch(next_batch_++));
  }

  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  int next_batch_ = 0;
  BatchPtr rest_;
};

template <typename Cursor>
absl::StatusOr<std::unique_ptr<BlockCursor>> OpenAs(const InputFile& file,
                                                    const SourceOptions& options) {
  auto cursor = std::make_unique<Cursor>();
  HB_RETURN_IF_ERROR(cursor->Open(file, options));
  return cursor;
}

}  // namespace

absl::StatusOr<std::unique_ptr<BlockCursor>> OpenArrow(const InputFile& file,
                                                       const SourceOptions& options) {
  return file.format() == FileFormat::kParquet ? OpenAs<ParquetCursor>(file, options)
                                               : OpenAs<IpcCursor>(file, options);
}

}  // namespace hornbeam
