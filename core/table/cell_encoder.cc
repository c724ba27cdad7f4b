#include "core/table/cell_encoder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "core/table/column_storage.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

std::vector<std::string> AllSpellings(const v1::ColumnSpec& spec,
                                      std::span<const std::string> more) {
  std::vector<std::string> all(more.begin(), more.end());
  all.insert(all.end(), spec.missing_spellings().begin(), spec.missing_spellings().end());
  return all;
}

// Rounding up keeps every test `x <= threshold`, as an integer column's thresholds are whole.
Number RoundUp(const Number& number) {
  if (number.whole) return number;
  if (number.value >= 0x1p63) return Number::Whole(std::numeric_limits<int64_t>::max());
  return Number::Whole(static_cast<int64_t>(std::ceil(std::max(number.value, -0x1p63))));
}

// The reading of a cell that has at least one.
template <typename T>
absl::StatusOr<T> Choose(const Readings<T>& readings, std::string_view text,
                         const CellContext& context) {
  constexpr bool kIsNumber = std::is_same_v<T, Number>;
  if (context.convention) {
    if (readings.under[*context.convention]) return *readings.under[*context.convention];
    constexpr std::string_view kNames[2][2] = {{"the day first", "the month first"},
                                               {"a decimal point", "a decimal comma"}};
    return BadInput("cannot be read with ", kNames[kIsNumber][*context.convention],
                    "; mend the cell or check ", kIsNumber ? "--decimal" : "--date-order");
  }
  if (!readings.ambiguous()) return readings.first();
  if (context.decide) {
    HB_ASSIGN_OR_RETURN(const Convention convention, context.decide(text));
    return *readings.under[convention];
  }
  if (kIsNumber && !absl::StrContains(text, ',')) return *readings.under[kDecimalPoint];
  return BadInput("can be read in two ways; write it as ", kIsNumber ? "1234.5" : "YYYY-MM-DD");
}

// Maps each present value of a typed piece. Nothing if `map` gives nothing.
template <typename Map>
std::optional<Column> MapPresent(const Column& values, Map map) {
  NumberBuilder builder(values.size());
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.missing(row)) {
      builder.AddMissing();
    } else if (const std::optional<int64_t> mapped = map(row)) {
      builder.Add(Number::Whole(*mapped));
    } else {
      return {};
    }
  }
  return std::move(builder).Finish();
}

// Whole numbers past 2^53 in a column of doubles become the doubles that they round to.
Column RoundToDoubles(const Column& column) {
  return column.Visit([&]<typename T>(std::span<const T> values) {
    if constexpr (std::is_same_v<T, int64_t>) {
      const auto inexact = [](T value) {
        return value > kMaxExactInteger || value < -kMaxExactInteger;
      };
      if (std::ranges::any_of(values, inexact)) {
        std::vector<double> rounded(values.size());
        for (size_t row = 0; row < rounded.size(); ++row) rounded[row] = column.number(row);
        return Narrow(Column::Of(std::move(rounded)));
      }
    }
    return column;
  });
}

}  // namespace

MissingSpellings::MissingSpellings(std::span<const std::string> own) {
  for (const std::string& text : own) {
    texts_.emplace(Trim(text));
    if (Number number; ParsePlainNumber(Trim(text), number)) numbers_.push_back(number);
  }
}

bool MissingSpellings::Contains(std::string_view text) const {
  if (IsMissingText(text) || (!texts_.empty() && texts_.contains(text))) return true;
  Number number;
  return has_numbers() && ParsePlainNumber(text, number) &&
         std::ranges::find(numbers_, number) != numbers_.end();
}

CellEncoder::CellEncoder(const v1::ColumnSpec& spec, std::span<const std::string> missing)
    : spec_(&spec), missing_(AllSpellings(spec, missing)) {
  code_of_level_.reserve(spec.levels_size());
  for (int32_t code = 0; code < spec.levels_size(); ++code) {
    code_of_level_.emplace(spec.levels(code), code);
    if (!IsAscii(spec.levels(code))) code_of_look_.emplace(LookKey(spec.levels(code)), code);
    const auto [entry, added] = code_of_value_.emplace(ValueKey(spec.levels(code)), code);
    if (!added) entry->second = spec.levels_size();
  }
}

PieceForm CellEncoder::form() const {
  const bool needs_text = spec_->type() == v1::COLUMN_TYPE_CATEGORY || missing_.has_numbers();
  return needs_text ? PieceForm::kText : PieceForm::kTyped;
}

absl::StatusOr<Column> CellEncoder::Encode(const Piece& piece, const CellContext& context,
                                           CellFindings& findings) const {
  if (piece.kind == Piece::Kind::kText) return EncodeDictionary(piece, context, findings);
  if (std::optional<Column> column = EncodeTyped(piece)) return *std::move(column);
  return EncodeDictionary(InForm(piece, PieceForm::kText), context, findings);
}

// Nothing unless the piece has the spec's type and all of its values fit.
std::optional<Column> CellEncoder::EncodeTyped(const Piece& piece) const {
  const Column& values = piece.values;
  if (piece.kind == Piece::Kind::kTimestamps) {
    if (spec_->type() != v1::COLUMN_TYPE_TIMESTAMP) return {};
    if (piece.ticks_per_second == spec_->ticks_per_second()) return values;
    return MapPresent(values, [&](size_t row) {
      return Instant::FromTicks(values.integer(row), piece.ticks_per_second)
          .Ticks(spec_->ticks_per_second());
    });
  }
  if (spec_->type() == v1::COLUMN_TYPE_NUMBER) return RoundToDoubles(values);
  if (spec_->type() != v1::COLUMN_TYPE_INTEGER) return {};
  if (!HasFloatingStorage(values)) return values;
  return MapPresent(values, [&](size_t row) {
    return std::optional(RoundUp(Number::Real(values.number(row))).integer);
  });
}

absl::StatusOr<Column> CellEncoder::EncodeDictionary(const Piece& piece, const CellContext& context,
                                                     CellFindings& findings) const {
  const std::vector<uint32_t> counts = piece.CountCodes();
  absl::flat_hash_map<std::string_view, int64_t> unseen_codes;
  NumberBuilder table(counts.size());
  for (size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] == 0) {
      table.Add(Number::Whole(0));
      continue;
    }
    const std::string_view text = piece.dictionary[code];
    const int64_t words_before = findings.word_cells;
    const Value value = EncodeText(text, context, findings);
    if (!value.ok()) {
      std::optional<int64_t> row;
      if (context.row_number) row = context.row_number(piece.FirstRow(code));
      return CellError(text, row, value.status());
    }
    findings.word_cells += (findings.word_cells - words_before) * (counts[code] - 1);
    if (!*value) {
      table.AddMissing();
    } else if (spec_->type() == v1::COLUMN_TYPE_CATEGORY &&
               (*value)->integer == spec_->levels_size()) {
      const auto [entry, added] =
          unseen_codes.emplace(text, spec_->levels_size() + unseen_codes.size());
      if (added) findings.unseen.emplace_back(text);
      findings.unseen_cells += counts[code];
      table.Add(Number::Whole(entry->second));
    } else {
      table.Add(**value);
    }
  }
  return Lookup(std::move(table).Finish(), piece.values);
}

absl::Status CellEncoder::CellError(std::string_view text, std::optional<int64_t> row,
                                    const absl::Status& reason) const {
  return BadInput(row ? absl::StrCat("row ", *row, ", ") : "", "column ", Quoted(spec_->name()),
                  ": ", Quoted(text), " ", reason.message());
}

CellEncoder::Value CellEncoder::EncodeText(std::string_view text, const CellContext& context,
                                           CellFindings& findings) const {
  if (spec_->type() == v1::COLUMN_TYPE_CATEGORY) return EncodeCategory(text);
  if (missing_.Contains(text)) return std::nullopt;
  if (spec_->type() == v1::COLUMN_TYPE_TIMESTAMP) return EncodeDate(text, context, findings);
  return EncodeNumber(text, context, findings);
}

// A level comes before a spelling of missing, as NA may be a country.
std::optional<Number> CellEncoder::EncodeCategory(std::string_view text) const {
  if (const auto level = code_of_level_.find(text); level != code_of_level_.end()) {
    return Number::Whole(level->second);
  }
  if (missing_.Contains(text)) return {};
  const std::string look = LookKey(text);
  if (const auto level = code_of_level_.find(look); level != code_of_level_.end())
    return Number::Whole(level->second);
  if (const auto level = code_of_look_.find(look); level != code_of_look_.end())
    return Number::Whole(level->second);
  const auto level = code_of_value_.find(ValueKey(text));
  return Number::Whole(level != code_of_value_.end() ? level->second : spec_->levels_size());
}

CellEncoder::Value CellEncoder::EncodeNumber(std::string_view text, const CellContext& context,
                                             CellFindings& findings) const {
  const NumberText readings = ParseNumberText(text);
  if (!readings.any()) {
    if (const std::optional<bool> boolean = ParseBoolean(text)) return Number::Whole(*boolean);
    return EncodeWord(text, findings);
  }
  if (!readings.unit.empty() && readings.unit != SingularUnit(spec_->unit())) {
    if (spec_->words_are_missing() && readings.unit_touches) return EncodeWord(text, findings);
    HB_RETURN_IF_ERROR(CheckUnit(readings.unit, findings));
  }
  HB_ASSIGN_OR_RETURN(const Number number, Choose<Number>(readings, text, context));
  return spec_->type() == v1::COLUMN_TYPE_INTEGER ? RoundUp(number) : Number::Real(number.value);
}

absl::Status CellEncoder::CheckUnit(std::string_view unit, CellFindings& findings) const {
  if (!spec_->unit().empty()) {
    return BadInput("is not in ", Quoted(spec_->unit()), " as the training data was; convert it");
  }
  // Trained on bare numbers, a model cannot tell whether 12% was 12 or 0.12.
  if (ChangesScale(unit)) {
    return BadInput("has the unit ", Quoted(unit),
                    " and the training data had none; write it as a plain number");
  }
  if (findings.unit.empty()) findings.unit = unit;
  if (findings.unit == unit) return absl::OkStatus();
  return BadInput("is not in ", Quoted(findings.unit),
                  " as earlier cells are; convert them to one unit");
}

CellEncoder::Value CellEncoder::EncodeDate(std::string_view text, const CellContext& context,
                                           CellFindings& findings) const {
  const Readings<Instant> readings = ParseDateText(text);
  if (!readings.any()) return EncodeWord(text, findings);
  HB_ASSIGN_OR_RETURN(const Instant instant, Choose(readings, text, context));
  if (const std::optional<int64_t> ticks = instant.Ticks(spec_->ticks_per_second())) {
    return Number::Whole(*ticks);
  }
  return BadInput("is too far from 1970 for a column of nanoseconds");
}

CellEncoder::Value CellEncoder::EncodeWord(std::string_view text, CellFindings& findings) const {
  if (!spec_->words_are_missing() && !IsPlaceholder(text)) {
    return BadInput(
        "is not a ",
        spec_->type() == v1::COLUMN_TYPE_TIMESTAMP ? "date such as 2024-01-31" : "number",
        "; mend it, or pass it to --missing if it stands for no value");
  }
  if (findings.word_cells++ == 0) findings.first_word = text;
  return std::nullopt;
}

}  // namespace hornbeam
