// The features of settled_column.h.
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/table/column_storage.h"
#include "core/table/settled_column.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Numbers under an identifier's name are taken as unique if this many of the first are.
constexpr size_t kRowsToShowUnique = 100'000;
constexpr int64_t kFreeTextBytes = 30;

bool NearlyAll(int64_t part, int64_t whole) { return 20 * part >= 19 * whole; }

// pandas writes its index with no name, and reads such a column back as "Unnamed: 0".
bool IsNamedAsIndex(const SourceHeader& header, int column) {
  const SourceColumn& source = header.columns[column];
  return (column == 0 && source.unnamed && header.names_from_first_row) ||
         source.name.starts_with("Unnamed: 0") || source.name.starts_with("__index_level_");
}

// Such as id, PassengerId, "Order No." and row_number, but not paid or grid.
bool IsNamedAsIdentifier(std::string_view name) {
  std::string words = " ";
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(name[i]) && absl::ascii_islower(name[i - 1])) words += ' ';
    words += absl::ascii_isalnum(name[i]) || !absl::ascii_isascii(name[i])
                 ? absl::ascii_tolower(name[i])
                 : ' ';
  }
  absl::StripTrailingAsciiWhitespace(&words);
  const auto ends_name = [&](std::string_view ending) { return words.ends_with(ending); };
  const auto is_name = [&](std::string_view whole) { return words == whole; };
  static constexpr std::string_view kEndings[] = {" id",    " key",       " uuid",      " guid",
                                                  " no",    " nr",        "row number", "rownumber",
                                                  "userid", "customerid", "rowid"};
  static constexpr std::string_view kNames[] = {" index",    " idx",       " row",
                                                " rownames", " row names", " serial"};
  return name == "#" || words.starts_with(" id ") || std::ranges::any_of(kEndings, ends_name) ||
         std::ranges::any_of(kNames, is_name);
}

// Calls `visit` with each whole number until that returns false. False if it
// did, or if the column holds anything else.
absl::StatusOr<bool> AllWholeNumbers(const ScannedTable& table, int column,
                                     absl::FunctionRef<bool(int64_t)> visit) {
  for (size_t block = 0; block < table.blocks(); ++block) {
    HB_ASSIGN_OR_RETURN(const Piece piece, table.Get(column, block));
    if (piece.kind == Piece::Kind::kNumbers && HasFloatingStorage(piece.values)) return false;
    for (size_t row = 0; row < piece.rows(); ++row) {
      Number number = Number::Whole(piece.values.integer(row));
      if (piece.kind == Piece::Kind::kText) {
        const NumberText text = ParseNumberText(piece.dictionary[number.integer]);
        if (!text.any()) return false;
        number = text.first();
      }
      if (piece.values.missing(row) || !number.whole || !visit(number.integer)) return false;
    }
  }
  return true;
}

// 0, 1, 2, ... or 1, 2, 3, ..., less any rows that were dropped.
absl::StatusOr<bool> CountsRows(const ScannedTable& table, int column) {
  int64_t last = -1, seen = 0;
  const int64_t gaps = 1 + table.file_rows() - table.rows();
  return AllWholeNumbers(table, column, [&](int64_t value) {
    return value > std::exchange(last, value) && value <= seen++ + gaps;
  });
}

absl::StatusOr<bool> HoldsUniqueWholeNumbers(const ScannedTable& table, int column) {
  absl::flat_hash_set<int64_t> seen;
  int64_t rows = 0;
  HB_ASSIGN_OR_RETURN(const bool whole, AllWholeNumbers(table, column, [&](int64_t value) {
                        seen.insert(value);
                        return ++rows < kRowsToShowUnique;
                      }));
  return (whole || rows == kRowsToShowUnique) && NearlyAll(std::ssize(seen), rows);
}

absl::Status JudgeNumbers(const ScannedTable& table, int column, SettledColumn& settled) {
  HB_ASSIGN_OR_RETURN(const bool counts_rows, CountsRows(table, column));
  if (counts_rows) {
    settled.unusable =
        IsNamedAsIdentifier(settled.meaning.spec.name()) ? "identifiers" : "row numbers";
  } else if (IsNamedAsIdentifier(settled.meaning.spec.name()) ||
             IsNamedAsIndex(table.header(), column)) {
    HB_ASSIGN_OR_RETURN(const bool unique, HoldsUniqueWholeNumbers(table, column));
    if (unique) settled.unusable = "identifiers";
  }
  return absl::OkStatus();
}

absl::Status JudgeCategories(const Settling& settling, int column, SettledColumn& settled) {
  HB_ASSIGN_OR_RETURN(Levels levels, FindLevels(settling.table, column, settling.missing));
  const int64_t distinct = levels.count;
  settled.too_many_levels = levels.too_many;
  if (!settled.too_many_levels) settled.present = levels.cells;
  const bool is_prose =
      levels.bytes >= kFreeTextBytes * levels.cells && 2 * levels.cells_with_spaces > levels.cells;
  if (levels.cells >= kFewestRowsToLeaveOut / 2 && is_prose && 2 * distinct > levels.cells) {
    settled.unusable = "free text";
  } else if (levels.cells >= kFewestRowsToLeaveOut / 2 && NearlyAll(distinct, levels.cells)) {
    settled.unusable = "identifiers";
  } else if (settled.too_many_levels) {
    settled.unusable = "too many different values";
  }
  if (settled.too_many_levels) return absl::OkStatus();

  // Each program spells booleans its own way, and Parquet does not spell them at all.
  if (std::ranges::all_of(levels.texts,
                          [](const std::string& text) { return ParseBoolean(text).has_value(); })) {
    for (std::string& text : levels.texts) absl::AsciiStrToLower(&text);
    std::ranges::sort(levels.texts);
    levels.texts.erase(std::ranges::unique(levels.texts).begin(), levels.texts.end());
  }
  if (settled.unusable.empty()) NoteCaseTwins(levels.texts, settled.meaning);
  for (std::string& text : levels.texts) settled.meaning.spec.add_levels(std::move(text));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SettledColumn> TypeFeature(const Settling& settling, int column) {
  HB_ASSIGN_OR_RETURN(
      const ColumnSurvey survey,
      SurveyColumn(settling.table, column, settling.missing, /*count_numbers=*/false));
  SettledColumn settled = {.present = survey.present()};
  HB_ASSIGN_OR_RETURN(settled.meaning,
                      DecideMeaning(survey, {settling.table.header(), column, settling.options.read,
                                             settling.plan.declared[column]}));
  return settled;
}

absl::Status JudgeFeature(const Settling& settling, int column, SettledColumn& settled) {
  const v1::ColumnType type = settled.meaning.spec.type();
  if (type == v1::COLUMN_TYPE_CATEGORY) {
    HB_RETURN_IF_ERROR(JudgeCategories(settling, column, settled));
  } else if (type != v1::COLUMN_TYPE_TIMESTAMP) {
    HB_RETURN_IF_ERROR(JudgeNumbers(settling.table, column, settled));
  }
  const SourceColumn& source = settling.table.header().columns[column];
  if (source.is_index || source.name.starts_with("__index_level_"))
    settled.unusable = "a pandas index";
  if (settling.table.rows() < kFewestRowsToLeaveOut) settled.unusable.clear();
  if (settled.present == 0) settled.unusable = "no values";
  return absl::OkStatus();
}

absl::Status EncodeColumn(const Settling& settling, int column, SettledColumn& settled) {
  const CellEncoder encoder(settled.meaning.spec, {});
  for (size_t block = 0; block < settling.table.blocks(); ++block) {
    HB_ASSIGN_OR_RETURN(const Piece piece, settling.table.Get(column, block));
    HB_ASSIGN_OR_RETURN(const Column values, EncodePiece(settling.table, block, piece, encoder,
                                                         settled.meaning.convention));
    HB_ASSIGN_OR_RETURN(settled.parts.emplace_back(),
                        settling.table.Replace(column, block, piece, values));
  }
  return absl::OkStatus();
}

}  // namespace hornbeam
