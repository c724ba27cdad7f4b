#include "core/table/piece.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "core/table/cell_text.h"
#include "core/table/column_storage.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

constexpr size_t kFewValues = 32;
constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();
// After this many cells with no repeat, looking for repeats costs more than it saves.
constexpr size_t kCellsToShowUnique = 1024;

template <typename T>
std::span<const T> Stored(const Column& column) {
  return column.Visit([]<typename U>(std::span<const U> values) -> std::span<const T> {
    if constexpr (std::is_same_v<T, U>) return values;
    return {};
  });
}

Piece TextPiece(std::vector<int32_t> codes, std::span<const std::string_view> texts) {
  return {.values = Narrow(Column::Of(std::move(codes))), .dictionary = Dictionary(texts)};
}

std::optional<Piece> AsText(std::span<const std::string_view> cells, size_t max_texts) {
  absl::flat_hash_map<std::string_view, int32_t> code_of;
  std::vector<std::string_view> texts;
  std::vector<int32_t> codes(cells.size());
  for (size_t row = 0; row < cells.size(); ++row) {
    const auto next = static_cast<int32_t>(texts.size());
    const bool unique_so_far = row >= kCellsToShowUnique && texts.size() == row;
    codes[row] = unique_so_far ? next : code_of.try_emplace(cells[row], next).first->second;
    if (codes[row] != next) continue;
    if (texts.size() == max_texts) return {};
    texts.push_back(cells[row]);
  }
  return TextPiece(std::move(codes), texts);
}

// Nothing if a cell is neither missing nor accepted by `parse`, or if all are missing.
template <typename Parse>
std::optional<Column> ParseEvery(std::span<const std::string_view> cells, Parse parse) {
  const auto first = std::ranges::find_if_not(cells, IsMissingText);
  Number number;
  if (first == cells.end() || !parse(*first, number)) return {};
  NumberBuilder builder(cells.size());
  for (const std::string_view cell : cells) {
    if (parse(cell, number)) {
      builder.Add(number);
    } else if (IsMissingText(cell)) {
      builder.AddMissing();
    } else {
      return {};
    }
  }
  return std::move(builder).Finish();
}

std::optional<Piece> AsNumbers(std::span<const std::string_view> cells, Points points) {
  bool has_open_point = false;
  std::optional<Column> values = ParseEvery(cells, [&](std::string_view cell, Number& number) {
    if (!ParsePlainNumber(cell, number)) return false;
    has_open_point |= points == Points::kOpen && cell.size() > 4 && cell[cell.size() - 4] == '.';
    // Digits that overflow 64 bits stay text, so that the user can be told that they are rounded.
    const bool overflows = std::abs(number.value) >= 0x1p63 && !number.whole;
    return !(points == Points::kDoubted && absl::StrContains(cell, '.')) &&
           !(overflows && IsDigitsOnly(cell));
  });
  const auto proves_point = [](std::string_view cell) {
    return ParseNumberText(cell).proves(kDecimalPoint);
  };
  if (!values || (has_open_point && std::ranges::none_of(cells, proves_point))) return {};
  return Piece{.kind = Piece::Kind::kNumbers, .values = *std::move(values)};
}

template <int64_t kTicksPerSecond>
std::optional<Piece> AsTimestamps(std::span<const std::string_view> cells) {
  std::optional<Column> ticks = ParseEvery(cells, [](std::string_view cell, Number& number) {
    constexpr int64_t kNanosPerTick = kNanosPerSecond / kTicksPerSecond;
    const Readings<Instant> date = ParseDateText(cell);
    if (!date.any() || date.under[0] != date.under[1]) return false;
    // Years have four digits, so this cannot overflow.
    const auto [seconds, nanos] = date.first();
    number = Number::Whole(seconds * kTicksPerSecond + nanos / kNanosPerTick);
    return nanos % kNanosPerTick == 0;
  });
  if (!ticks) return {};
  return Piece{Piece::Kind::kTimestamps, *std::move(ticks), kTicksPerSecond};
}

std::optional<Piece> SpellOut(const Piece& piece, size_t max_texts) {
  const Column& values = piece.values;
  const bool floating = HasFloatingStorage(values);
  const auto spell = [&](size_t row) {
    if (floating) return FormatNumber(values.number(row));
    if (piece.kind == Piece::Kind::kNumbers) return std::to_string(values.integer(row));
    return FormatTimestamp(values.integer(row), piece.ticks_per_second);
  };
  absl::flat_hash_map<int64_t, int32_t> code_of;
  std::vector<std::string> texts = {""};
  std::vector<int32_t> codes(piece.rows());
  for (size_t row = 0; row < codes.size(); ++row) {
    if (values.missing(row)) continue;
    const int64_t key = floating ? std::bit_cast<int64_t>(values.number(row)) : values.integer(row);
    const auto [entry, added] = code_of.try_emplace(key, texts.size());
    if (added && texts.size() > max_texts) return {};
    if (added) texts.push_back(spell(row));
    codes[row] = entry->second;
  }
  return TextPiece(std::move(codes), std::vector<std::string_view>(texts.begin(), texts.end()));
}

}  // namespace

Dictionary::Dictionary(std::span<const std::string_view> texts) {
  std::vector<int64_t> ends(texts.size());
  int64_t total = 0;
  for (size_t i = 0; i < texts.size(); ++i) ends[i] = total += std::ssize(texts[i]);
  std::vector<uint8_t> bytes(total);
  auto* out = reinterpret_cast<char*>(bytes.data());
  for (const std::string_view text : texts) out = std::ranges::copy(text, out).out;
  *this = Dictionary(Column::Of(std::move(bytes)), Column::Of(std::move(ends)));
}

Dictionary::Dictionary(Column bytes, Column ends)
    : bytes_(std::move(bytes)),
      ends_(std::move(ends)),
      text_(reinterpret_cast<const char*>(Stored<uint8_t>(bytes_).data())),
      end_of_(Stored<int64_t>(ends_)) {}

std::vector<uint32_t> Piece::CountCodes() const {
  std::vector<uint32_t> counts(dictionary.size());
  values.Visit([&](auto codes) {
    for (const auto code : codes) ++counts[static_cast<size_t>(code)];
  });
  return counts;
}

size_t Piece::FirstRow(size_t code) const {
  return values.Visit([&](auto codes) {
    const auto is_code = [&](auto other) { return static_cast<size_t>(other) == code; };
    return static_cast<size_t>(std::ranges::find_if(codes, is_code) - codes.begin());
  });
}

Piece PieceFromText(std::span<const std::string_view> cells, PieceForm form, Points points) {
  std::optional<Piece> piece;
  if (form == PieceForm::kTypedUnlessFew) piece = AsText(cells, kFewValues);
  if (!piece && form != PieceForm::kText) piece = AsNumbers(cells, points);
  // Most times are whole seconds, which then need no rescaling.
  if (!piece && form != PieceForm::kText) piece = AsTimestamps<1>(cells);
  if (!piece && form != PieceForm::kText) piece = AsTimestamps<1'000'000>(cells);
  if (!piece) piece = AsText(cells, kNoLimit);
  return *std::move(piece);
}

Piece InForm(Piece piece, PieceForm form) {
  // A piece with no value says nothing of its column's type, and text fits every type.
  const bool empty =
      piece.rows() == 0 || (piece.values.missing(0) && CountMissing(piece.values) == piece.rows());
  if (form == PieceForm::kTyped && !empty) return piece;
  std::optional<Piece> text = SpellOut(piece, form == PieceForm::kText ? kNoLimit : kFewValues);
  return text ? *std::move(text) : std::move(piece);
}

TextColumn ToTextColumn(const Piece& piece) {
  TextColumn column;
  for (size_t row = 0; row < piece.rows(); ++row)
    column.Append(piece.dictionary[piece.values.integer(row)]);
  return column;
}

}  // namespace hornbeam
