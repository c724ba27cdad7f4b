// Counts what a column's cells look like, for deciding what the column means.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/table/block_source.h"
#include "core/table/cell_encoder.h"
#include "core/table/piece.h"

namespace hornbeam {

struct CellExample {
  // Such as `"n/k" in row 7`.
  std::string Describe() const;

  // Counted from 1.
  int64_t row = 0;
  std::string text;
};

// Cells that bear on a column's decimal mark or its order of day and month.
struct ConventionEvidence {
  // The first cell that only this convention allows.
  std::array<std::optional<CellExample>, 2> proof;
  // The first cell with two readings; among numbers, one with a comma if there is one.
  std::optional<CellExample> ambiguous;
};

class ColumnSurvey {
 public:
  // Different numbers and words are counted up to this many.
  static constexpr size_t kCountLimit = 32;
  static constexpr size_t kExamples = 3;

  // Typed pieces are left out of `distinct_numbers` unless `count_typed`, as that takes a pass.
  ColumnSurvey(const MissingSpellings& missing, bool count_typed)
      : missing_(&missing), count_typed_(count_typed) {}

  void Add(const Piece& piece, absl::FunctionRef<int64_t(size_t row)> row_number);

  int64_t present() const { return numbers + dates + words; }

  // The flag, then the column's own cells, then the rest of the file. An error names the cell that
  // is left open or the two that disagree. Nothing if no cell depends on it.
  absl::StatusOr<std::optional<Convention>> DecimalMark(const ReadOptions& options,
                                                        const SourceHeader& header) const;
  absl::StatusOr<std::optional<Convention>> DayMonthOrder(const ReadOptions& options) const;

  // Cells of each kind. Those that are none of these are missing.
  int64_t numbers = 0;
  int64_t dates = 0;
  int64_t words = 0;

  absl::flat_hash_set<double> distinct_numbers;
  bool has_fraction = false;
  bool has_large_integer = false;
  std::optional<CellExample> zero_padded;
  int64_t zero_padded_cells = 0;
  // Such as 01.2024, whose leading zero makes it more likely a month.
  std::optional<CellExample> dotted_month;
  // Digits only, and too many for 64 bits.
  std::optional<CellExample> overlong;
  ConventionEvidence decimal_mark;

  struct Unit {
    CellExample example;
    int64_t cells = 0;
    // In every cell; see NumberText::unit_touches.
    bool touches = true;
  };
  std::map<std::string, Unit, std::less<>> units;
  // A number other than 0 has no unit.
  bool has_bare_number = false;

  int64_t ticks_per_second = 1;
  ConventionEvidence day_month_order;

  absl::flat_hash_set<std::string> distinct_words;
  std::vector<CellExample> first_words;
  // The first word that could label a row of totals, and how many cells have such a word.
  std::optional<CellExample> totals_label;
  int64_t totals_labels = 0;
  int64_t placeholders = 0;
  int64_t booleans = 0;
  // How many of `distinct_words` look like dates in a spelling that is not read.
  size_t words_like_dates = 0;
  // The UnknownUnit of each of `distinct_words`.
  absl::flat_hash_set<std::string> unknown_units;
  // Such as 2012-13, which shows that 2011-12 is a season or a code and not a month.
  bool has_word_like_month = false;

  // The geometric mean of the cells such as 1.234, read as decimals. Requires one.
  double SizeOfOpenPoints() const;
  // As a program writes them with three decimals: no unit, and no cell such as 950.
  bool HasFixedDecimals() const;

 private:
  using Example = absl::FunctionRef<CellExample()>;

  void AddNumbers(const Piece& piece, absl::FunctionRef<int64_t(size_t row)> row_number);
  void AddTimestamps(const Piece& piece);
  void AddText(std::string_view text, int64_t cells, Example example);
  void AddNumberText(std::string_view text, const NumberText& number, int64_t cells,
                     Example example);
  // 950 beside 1.200 is not how any program writes decimals.
  bool PointsLookLikeGroups() const;

  const MissingSpellings* missing_;
  bool count_typed_;
  // Of the cells read as text: the largest with no mark, and those such as 1.234 and 1.200.
  double largest_unmarked_ = 0;
  int64_t open_points_ = 0;
  double open_point_logs_ = 0;
  bool has_padded_open_point_ = false;
};

// What --decimal and --date-order say.
std::optional<Convention> DeclaredDecimalMark(const ReadOptions& options);
std::optional<Convention> DeclaredDayMonthOrder(const ReadOptions& options);

}  // namespace hornbeam
