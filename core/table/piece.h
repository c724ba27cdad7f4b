// One column of one block of a file, read as far as it can be without knowing the whole column.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/table/cell_text.h"
#include "core/table/column.h"
#include "core/table/text_column.h"

namespace hornbeam {

// The texts that a piece's codes index. One may occur twice, or in no row.
class Dictionary {
 public:
  Dictionary() = default;
  explicit Dictionary(std::span<const std::string_view> texts);
  Dictionary(Column bytes, Column ends);

  size_t size() const { return end_of_.size(); }
  std::string_view operator[](size_t code) const {
    const int64_t begin = code == 0 ? 0 : end_of_[code - 1];
    return {text_ + begin, static_cast<size_t>(end_of_[code] - begin)};
  }

  // As columns, so that they can be stored as any other.
  const Column& bytes() const { return bytes_; }
  const Column& ends() const { return ends_; }

 private:
  Column bytes_;
  Column ends_;
  const char* text_ = nullptr;
  std::span<const int64_t> end_of_;
};

struct Piece {
  enum class Kind { kNumbers, kTimestamps, kText };

  size_t rows() const { return values.size(); }
  // For kText: how many rows hold each of the dictionary's texts, and the first row to hold one.
  std::vector<uint32_t> CountCodes() const;
  size_t FirstRow(size_t code) const;

  Kind kind = Kind::kText;
  // Numbers, ticks or codes. A code is never missing: a null is the empty text.
  Column values;
  int64_t ticks_per_second = 0;
  // Trimmed.
  Dictionary dictionary;
};

// Numbers and timestamps lose their spelling, which a category needs.
enum class PieceForm {
  // Numbers or timestamps if every cell is plainly one or is missing, and text otherwise.
  kTyped,
  // The same, but text if it has few different values. For a target, which may hold labels.
  kTypedUnlessFew,
  kText,
};

// What is known of a file's points. Numbers stay text while 1.234 may be a thousand and more.
enum class Points { kDecimal, kOpen, kDoubted };
inline Points PointsUnder(std::optional<Convention> decimal_mark) {
  if (!decimal_mark) return Points::kOpen;
  return decimal_mark == kDecimalPoint ? Points::kDecimal : Points::kDoubted;
}

// `cells` are trimmed.
Piece PieceFromText(std::span<const std::string_view> cells, PieceForm form, Points points);

// A piece of numbers or timestamps in the form asked for.
Piece InForm(Piece piece, PieceForm form);

// Requires kText.
TextColumn ToTextColumn(const Piece& piece);

}  // namespace hornbeam
