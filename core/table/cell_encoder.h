// Turns a piece into the column that a v1::ColumnSpec describes. Training and prediction both come
// through here, so a cell cannot mean one thing in one and another in the other.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "core/table/cell_text.h"
#include "core/table/piece.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

// The usual spellings of a missing value and the user's own. -999 also stands for -999.0.
class MissingSpellings {
 public:
  explicit MissingSpellings(std::span<const std::string> own);

  bool Contains(std::string_view text) const;
  bool IsOwn(std::string_view text) const { return texts_.contains(text); }
  // If so, only text shows which cells are missing.
  bool has_numbers() const { return !numbers_.empty(); }

 private:
  absl::flat_hash_set<std::string> texts_;
  std::vector<Number> numbers_;
};

// How the file that a piece came from spells its values.
struct CellContext {
  // The convention of the column's numbers or dates, where it is known. A cell that only the other
  // allows is an error.
  std::optional<Convention> convention;
  // Otherwise this is asked about a cell that has two readings.
  std::function<absl::StatusOr<Convention>(std::string_view cell)> decide;
  // For messages: the number of one of the piece's rows, counted in the file from 1.
  std::function<int64_t(size_t row)> row_number;
};

// What encoding came across.
struct CellFindings {
  // Code levels_size() + i stands for unseen[i].
  std::vector<std::string> unseen;
  int64_t unseen_cells = 0;
  // Words that were read as missing among numbers or dates.
  int64_t word_cells = 0;
  std::string first_word;
  // A unit that the spec does not have.
  std::string unit;
};

// Thread-safe.
class CellEncoder {
 public:
  // `spec` must outlive this. `missing` adds to its spellings of a missing value.
  CellEncoder(const v1::ColumnSpec& spec, std::span<const std::string> missing);

  const v1::ColumnSpec& spec() const { return *spec_; }
  // The form to read this column's pieces in.
  PieceForm form() const;

  // Adds to `findings`, whose `unseen` must start empty.
  absl::StatusOr<Column> Encode(const Piece& piece, const CellContext& context,
                                CellFindings& findings) const;

  // One cell's number, ticks or code, or nothing if it is missing. An unseen category gets the code
  // levels_size(). An error's message goes on from the cell's text.
  using Value = absl::StatusOr<std::optional<Number>>;
  Value EncodeText(std::string_view text, const CellContext& context, CellFindings& findings) const;

  // `reason`, a failure of EncodeText, as a message that names the cell.
  absl::Status CellError(std::string_view text, std::optional<int64_t> row,
                         const absl::Status& reason) const;

 private:
  absl::StatusOr<Column> EncodeDictionary(const Piece& piece, const CellContext& context,
                                          CellFindings& findings) const;
  std::optional<Column> EncodeTyped(const Piece& piece) const;
  std::optional<Number> EncodeCategory(std::string_view text) const;
  Value EncodeNumber(std::string_view text, const CellContext& context,
                     CellFindings& findings) const;
  Value EncodeDate(std::string_view text, const CellContext& context, CellFindings& findings) const;
  Value EncodeWord(std::string_view text, CellFindings& findings) const;
  absl::Status CheckUnit(std::string_view unit, CellFindings& findings) const;

  const v1::ColumnSpec* spec_;
  MissingSpellings missing_;
  absl::flat_hash_map<std::string_view, int32_t> code_of_level_;
  // By LookKey, for the levels that are not ASCII.
  absl::flat_hash_map<std::string, int32_t> code_of_look_;
  // By ValueKey. A key that two levels share maps to the unseen code.
  absl::flat_hash_map<std::string, int32_t> code_of_value_;
};

}  // namespace hornbeam
