#include "core/table/block_source.h"

#include <algorithm>
#include <utility>

#include "core/table/arrow_cursor.h"
#include "core/table/column_names.h"
#include "core/table/csv_cursor.h"
#include "core/table/input_file.h"
#include "core/table/input_parts.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// How one part's columns line up with the table's.
struct PartColumns {
  absl::Status Named(const absl::Status& status) const {
    return name.empty() ? status : WithContext(status, name);
  }

  // Empty if the table is one file.
  std::string name;
  // For each of the table's columns, its place in the part. Places past `own_columns` index
  // `constants`.
  std::vector<int> places;
  int own_columns = 0;
  std::vector<std::string> constants;
};

class PartBlock final : public Block {
 public:
  PartBlock(std::unique_ptr<Block> block, const PartColumns& part)
      : block_(std::move(block)), part_(part) {}

  absl::Status Load() override { return part_.Named(block_->Load()); }
  size_t rows() const override { return block_->rows(); }

  absl::StatusOr<Piece> Read(const ColumnRequest& request) override {
    const int place = part_.places[request.column];
    if (place >= part_.own_columns) {
      const std::string_view text = Trim(part_.constants[place - part_.own_columns]);
      return Piece{.values = Column::Of(std::vector<uint8_t>(rows())),
                   .dictionary = Dictionary({&text, 1})};
    }
    absl::StatusOr<Piece> piece = block_->Read({place, request.form});
    if (!piece.ok()) return part_.Named(piece.status());
    return piece;
  }

 private:
  std::unique_ptr<Block> block_;
  const PartColumns& part_;
};

// A part may order its columns as it likes, but must have the first part's.
absl::StatusOr<std::vector<int>> PlaceColumns(const SourceHeader& table, const SourceHeader& part) {
  const ColumnNames names(part), table_names(table);
  std::vector<int> places(table.columns.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const std::string& name = table.columns[i].name;
    if (i < part.columns.size() && part.columns[i].name == name) {
      places[i] = static_cast<int>(i);
      continue;
    }
    const std::vector<int> matches = names.Matches(name);
    if (matches.size() != 1) return BadInput("it lacks the first part's column ", Quoted(name));
    places[i] = matches[0];
  }
  std::vector<int> sorted = places;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    return BadInput("its columns are not the first part's");
  for (const SourceColumn& column : part.columns) {
    if (!column.unnamed && !column.is_index && table_names.Matches(column.name).empty()) {
      return BadInput("the first part lacks its column ", Quoted(column.name));
    }
  }
  return places;
}

}  // namespace

class BlockSource::Cursor final : public BlockCursor {
 public:
  explicit Cursor(BlockSource& source) : source_(source), notices_(source.notices_) {}

  const SourceHeader& header() const override { return source_.header_; }
  std::vector<std::string> notices() const override { return notices_; }

  absl::StatusOr<Wave> Next() override {
    while (cursor_) {
      absl::StatusOr<Wave> wave = cursor_->Next();
      if (!wave.ok()) return part_.Named(wave.status());
      for (std::unique_ptr<Block>& block : *wave)
        block = std::make_unique<PartBlock>(std::move(block), part_);
      if (!wave->empty()) return wave;
      for (std::string& notice : cursor_->notices()) {
        if (std::ranges::find(notices_, notice) == notices_.end())
          notices_.push_back(std::move(notice));
      }
      HB_RETURN_IF_ERROR(OpenNextPart());
    }
    return Wave();
  }

  // Leaves no cursor if only empty files remain.
  absl::Status OpenNextPart() {
    cursor_.reset();
    for (; !cursor_ && next_part_ < source_.parts_.size(); ++next_part_) {
      part_ = {.name = source_.names_parts_ ? source_.parts_[next_part_].path : ""};
      HB_RETURN_IF_ERROR(part_.Named(OpenPart()));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status OpenPart() {
    HB_ASSIGN_OR_RETURN(cursor_, source_.OpenPart(next_part_));
    if (!cursor_) return absl::OkStatus();
    SourceHeader header = cursor_->header();
    if (header.columns.size() > kMaxColumns)
      return BadInput("it has more than ", kMaxColumns, " columns");
    part_.own_columns = static_cast<int>(header.columns.size());
    for (const auto& [name, value] : source_.parts_[next_part_].partition) {
      if (std::ranges::count(header.columns, name, &SourceColumn::name) > 0) continue;
      header.columns.push_back({.name = name});
      part_.constants.push_back(value);
    }
    if (source_.header_.columns.empty()) source_.header_ = header;
    HB_ASSIGN_OR_RETURN(part_.places, PlaceColumns(source_.header_, header));
    return absl::OkStatus();
  }

  BlockSource& source_;
  std::vector<std::string> notices_;
  size_t next_part_ = 0;
  PartColumns part_;
  std::unique_ptr<BlockCursor> cursor_;
};

BlockSource::BlockSource(SourceOptions options) : options_(std::move(options)) {}
BlockSource::~BlockSource() = default;

absl::StatusOr<std::unique_ptr<BlockSource>> BlockSource::Open(const DataSource& source,
                                                               SourceOptions options) {
  std::unique_ptr<BlockSource> opened(new BlockSource(std::move(options)));
  if (source.bytes) {
    HB_ASSIGN_OR_RETURN(InputFile file, InputFile::FromBytes(*source.bytes));
    opened->held_file_ = std::make_unique<InputFile>(std::move(file));
    opened->parts_ = {{.path = source.name}};
  } else {
    HB_ASSIGN_OR_RETURN(opened->parts_, ListParts(source.name, opened->notices_));
  }
  opened->names_parts_ = opened->parts_[0].path != source.name;
  HB_ASSIGN_OR_RETURN(opened->first_pass_, opened->Start());
  if (opened->header_.columns.empty()) {
    return BadInput("the file is empty",
                    opened->options_.read.skip_lines > 0 ? " after --skip-lines" : "");
  }
  if (opened->names_parts_)
    absl::StrAppend(&opened->header_.format, ", ", Count(std::ssize(opened->parts_), "part"));
  return opened;
}

absl::StatusOr<std::unique_ptr<BlockCursor>> BlockSource::Start() {
  if (first_pass_) return std::move(first_pass_);
  auto cursor = std::make_unique<Cursor>(*this);
  HB_RETURN_IF_ERROR(cursor->OpenNextPart());
  return cursor;
}

absl::StatusOr<std::unique_ptr<BlockCursor>> BlockSource::OpenPart(size_t part) {
  HB_ASSIGN_OR_RETURN(const InputFile file,
                      held_file_ ? *held_file_ : InputFile::Open(parts_[part].path));
  if (file.was_pipe() && !held_file_) {
    if (names_parts_) return BadInput("a part must be a plain file");
    held_file_ = std::make_unique<InputFile>(file);
  }
  if (file.format() == FileFormat::kEmpty) return nullptr;
  return file.format() == FileFormat::kText ? OpenCsv(file, options_) : OpenArrow(file, options_);
}

std::string SourceName(const DataSource& source) {
  return source.name == "-" ? "standard input" : TerminalSafe(source.name);
}

absl::StatusOr<std::vector<BlockPieces>> ReadWave(BlockCursor& cursor,
                                                  std::span<const ColumnRequest> requests) {
  std::vector<BlockPieces> read;
  while (read.empty()) {
    HB_ASSIGN_OR_RETURN(Wave wave, cursor.Next());
    if (wave.empty()) break;
    read.resize(wave.size());
    HB_RETURN_IF_ERROR(ParallelForStatus(wave.size(), [&](size_t b) {
      // Freed here, so that the next block reuses its memory while that is in the cache.
      const std::unique_ptr<Block> block = std::move(wave[b]);
      HB_RETURN_IF_ERROR(block->Load());
      read[b] = {block->rows(), std::vector<Piece>(requests.size())};
      return ParallelForStatus(block->rows() > 0 ? requests.size() : 0, [&](size_t r) {
        HB_ASSIGN_OR_RETURN(read[b].pieces[r], block->Read(requests[r]));
        return absl::OkStatus();
      });
    }));
    std::erase_if(read, [](const BlockPieces& block) { return block.rows == 0; });
  }
  return read;
}

void SourceOptions::Expect(std::string_view name) { expected_names.insert(FoldCase(Trim(name))); }

bool IsKnownCategory(const v1::Schema* known, std::string_view cell) {
  return known != nullptr &&
         std::ranges::any_of(known->features(), [&](const v1::ColumnSpec& spec) {
           return std::ranges::find(spec.levels(), cell) != spec.levels().end();
         });
}

}  // namespace hornbeam
