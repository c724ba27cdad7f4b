// A user's table as named columns and a run of blocks of rows, whatever its format and however many
// files it is in.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "core/table/cell_text.h"
#include "core/table/piece.h"
#include "core/table/read_options.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

inline constexpr int kMaxColumns = 100'000;

struct SourceColumn {
  std::string name;
  // The file gives it no name, so it is called c1, c2, ... after its place.
  bool unnamed = false;
  // A data frame's index.
  bool is_index = false;
  // Its Arrow type if that cannot be read, such as a list.
  std::string unreadable_type;
  // Its type is bytes, which may turn out not to be text.
  bool is_binary = false;
};

struct SourceHeader {
  std::vector<SourceColumn> columns;
  // Such as "CSV, semicolon-separated, gzip".
  std::string format;
  // The decimal mark that the first rows show, taken over all columns.
  std::optional<Convention> decimal_hint;
  // Where commas mark decimals, they seldom separate cells.
  bool comma_separated = false;
  // Whether the names came from a row of text, which might have been data.
  bool names_from_first_row = false;
};

struct ColumnRequest {
  int column = 0;
  PieceForm form = PieceForm::kTyped;
};

// Some rows of the table. Blocks of one wave may be used at the same time.
class Block {
 public:
  virtual ~Block() = default;

  // Comes before any other call. It may turn out to have no rows.
  virtual absl::Status Load() = 0;
  virtual size_t rows() const = 0;
  // At most once for a column, and for the same columns in every block. Thread-safe.
  virtual absl::StatusOr<Piece> Read(const ColumnRequest& request) = 0;
};

// Blocks in order, enough to keep the threads busy.
using Wave = std::vector<std::unique_ptr<Block>>;

// One pass over one file, or over all the parts of a table.
class BlockCursor {
 public:
  virtual ~BlockCursor() = default;

  virtual const SourceHeader& header() const = 0;
  // Empty at the end. Requires that the wave before has been destroyed.
  virtual absl::StatusOr<Wave> Next() = 0;
  // Complete at the end.
  virtual std::vector<std::string> notices() const { return {}; }
};

struct SourceOptions {
  void Expect(std::string_view name);

  ReadOptions read;
  // Names that the header should have, by FoldCase. They settle which row it is where looks do not.
  absl::flat_hash_set<std::string> expected_names;
  // A model's categories. A row with one of them is data, however much it looks like a label.
  const v1::Schema* known = nullptr;
  // The most cells in a block of Parquet or Arrow.
  int64_t block_cells = int64_t{1} << 22;
};

bool IsKnownCategory(const v1::Schema* known, std::string_view cell);

class InputFile;
struct InputPart;

// Errors name the part at fault, if the table has parts, but not the source.
class BlockSource {
 public:
  static absl::StatusOr<std::unique_ptr<BlockSource>> Open(const DataSource& source,
                                                           SourceOptions options);
  ~BlockSource();

  const SourceHeader& header() const { return header_; }
  // Starts a pass. Every pass gives the same blocks. The source must outlive the cursor.
  absl::StatusOr<std::unique_ptr<BlockCursor>> Start();

 private:
  class Cursor;

  explicit BlockSource(SourceOptions options);
  // Null for an empty file.
  absl::StatusOr<std::unique_ptr<BlockCursor>> OpenPart(size_t part);

  const SourceOptions options_;
  std::vector<InputPart> parts_;
  bool names_parts_ = false;
  // Bytes in memory, or a copy of a pipe.
  std::unique_ptr<InputFile> held_file_;
  std::vector<std::string> notices_;
  SourceHeader header_;
  // The pass that gave the header, until Start hands it out.
  std::unique_ptr<BlockCursor> first_pass_;
};

// What messages call a source.
std::string SourceName(const DataSource& source);

// A block's pieces, in the order of the requests.
struct BlockPieces {
  size_t rows = 0;
  std::vector<Piece> pieces;
};

// Reads the next blocks that have rows, in parallel. Empty at the end.
absl::StatusOr<std::vector<BlockPieces>> ReadWave(BlockCursor& cursor,
                                                  std::span<const ColumnRequest> requests);

}  // namespace hornbeam
