// Decides from a whole column what it means, and encodes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column_survey.h"
#include "core/table/scanned_table.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

inline constexpr int kMaxLevels = 1'000'000;
// Of all of a column's levels together.
inline constexpr size_t kMaxLevelBytes = 64 << 20;

// What the user said that a column is.
enum class Declared { kNothing, kNumeric, kCategorical };

struct ColumnMeaning {
  // A category's levels come later, from FindLevels.
  v1::ColumnSpec spec;
  std::optional<Convention> convention;
  std::vector<std::string> notices;
};

absl::StatusOr<ColumnSurvey> SurveyColumn(const ScannedTable& table, int column,
                                          const MissingSpellings& missing, bool count_numbers);

// What a column is before anyone asks how its cells are spelled, which may have no answer.
v1::ColumnType ChooseType(const ColumnSurvey& survey, Declared declared);

struct ColumnQuestion {
  const SourceHeader& header;
  int column = 0;
  const ReadOptions& options;
  Declared declared = Declared::kNothing;
};

absl::StatusOr<ColumnMeaning> DecideMeaning(const ColumnSurvey& survey,
                                            const ColumnQuestion& question);

struct Levels {
  // Sorted.
  std::vector<std::string> texts;
  // Past either limit, the column is read no further and `texts` is empty.
  bool too_many = false;
  int64_t count = 0;
  // Cells that are not missing, and how many of them hold a space.
  int64_t cells = 0;
  int64_t cells_with_spaces = 0;
  int64_t bytes = 0;
};

// Requires that the column's pieces are all text.
absl::StatusOr<Levels> FindLevels(const ScannedTable& table, int column,
                                  const MissingSpellings& missing);

// Adds a notice if two of `levels` differ only in letter case or a last period.
void NoteCaseTwins(const std::vector<std::string>& levels, ColumnMeaning& meaning);

// A piece of one of the table's blocks as `encoder` reads it.
absl::StatusOr<Column> EncodePiece(const ScannedTable& table, size_t block, const Piece& piece,
                                   const CellEncoder& encoder,
                                   std::optional<Convention> convention);

}  // namespace hornbeam
