#include "core/table/arrow_piece.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "arrow/array/array_binary.h"
#include "arrow/array/array_dict.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/concatenate.h"
#include "arrow/chunked_array.h"
#include "arrow/compute/cast.h"
#include "arrow/compute/exec.h"
#include "arrow/extension_type.h"
#include "arrow/util/utf8.h"
#include "core/table/arrow_support.h"
#include "core/table/column_storage.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using Type = arrow::Type;

constexpr int64_t kSecondsPerDay = 86'400;

bool IsBytes(Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
}

bool IsDictionaryOfText(const arrow::DataType& type) {
  return type.id() == Type::DICTIONARY &&
         IsBytes(static_cast<const arrow::DictionaryType&>(type).value_type()->id());
}

absl::StatusOr<ArrayPtr> Cast(const ArrayPtr& array, const std::shared_ptr<arrow::DataType>& type) {
  if (array->type()->Equals(*type)) return array;
  arrow::compute::ExecContext context(ArrowPool());
  return FromArrow(
      arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Unsafe(), &context));
}

// An array whose values are laid out as T.
template <typename T>
Column ColumnOf(const ArrayPtr& array) {
  const std::span<const T> values(array->data()->GetValues<T>(1), array->length());
  if (array->null_count() == 0) return Narrow(Column(values, {}, array));
  constexpr bool kFloating = std::is_floating_point_v<T>;
  std::vector<T> copy(values.begin(), values.end());
  std::vector<uint8_t> mask(kFloating ? 0 : copy.size());
  for (int64_t row = 0; row < array->length(); ++row) {
    if (array->IsValid(row)) continue;
    copy[row] = kFloating ? std::numeric_limits<T>::quiet_NaN() : 0;
    if (!kFloating) mask[row] = 1;
  }
  return Narrow(Column::Of(std::move(copy), std::move(mask)));
}

template <typename T>
absl::StatusOr<Column> CastToColumn(const ArrayPtr& array,
                                    const std::shared_ptr<arrow::DataType>& type) {
  HB_ASSIGN_OR_RETURN(const ArrayPtr cast, Cast(array, type));
  return ColumnOf<T>(cast);
}

absl::StatusOr<Column> NumbersOf(const ArrayPtr& array) {
  switch (array->type_id()) {
    case Type::UINT8:
      return ColumnOf<uint8_t>(array);
    case Type::INT8:
    case Type::INT16:
      return CastToColumn<int16_t>(array, arrow::int16());
    case Type::INT32:
    case Type::DATE32:
      return ColumnOf<int32_t>(array);
    case Type::UINT16:
    case Type::UINT32:
      return CastToColumn<int64_t>(array, arrow::int64());
    case Type::HALF_FLOAT:
    case Type::FLOAT:
      return CastToColumn<float>(array, arrow::float32());
    case Type::DOUBLE:
      return ColumnOf<double>(array);
    default:
      return ColumnOf<int64_t>(array);
  }
}

bool FitsInt64(const arrow::UInt64Array& array) {
  return std::all_of(array.begin(), array.end(),
                     [](auto value) { return !value || std::in_range<int64_t>(*value); });
}

int64_t TicksPerSecond(arrow::TimeUnit::type unit) {
  constexpr int64_t kTicks[] = {1, 1'000, 1'000'000, kNanosPerSecond};
  return kTicks[unit];
}

// Each value as `map` gives it.
template <typename Map>
Column Mapped(const Column& values, Map map) {
  NumberBuilder builder(values.size());
  for (size_t row = 0; row < values.size(); ++row) {
    values.missing(row) ? builder.AddMissing() : builder.Add(map(values.integer(row)));
  }
  return std::move(builder).Finish();
}

absl::StatusOr<Piece> TypedPiece(const ArrayPtr& array) {
  HB_ASSIGN_OR_RETURN(Column values, NumbersOf(array));
  switch (array->type_id()) {
    case Type::DATE32:
      return Piece{
          Piece::Kind::kTimestamps,
          Mapped(values, [](int64_t days) { return Number::Whole(days * kSecondsPerDay); }), 1};
    case Type::DATE64:
      return Piece{Piece::Kind::kTimestamps, std::move(values), 1'000};
    case Type::TIMESTAMP:
      return Piece{Piece::Kind::kTimestamps, std::move(values),
                   TicksPerSecond(static_cast<const arrow::TimestampType&>(*array->type()).unit())};
    case Type::DURATION: {
      // In seconds, so that files with other resolutions agree.
      const auto ticks = static_cast<double>(
          TicksPerSecond(static_cast<const arrow::DurationType&>(*array->type()).unit()));
      return Piece{Piece::Kind::kNumbers, Mapped(values, [&](int64_t span) {
                     return Number::Real(static_cast<double>(span) / ticks);
                   })};
    }
    default:
      return Piece{Piece::Kind::kNumbers, std::move(values)};
  }
}

// Trimmed views of an array's values as text, which `array` is replaced to hold. A null is empty.
absl::Status AppendTexts(ArrayPtr& array, std::vector<std::string_view>& texts) {
  HB_ASSIGN_OR_RETURN(array, Cast(array, arrow::large_utf8()));
  const auto& strings = static_cast<const arrow::LargeStringArray&>(*array);
  arrow::util::InitializeUTF8();
  for (int64_t row = 0; row < strings.length(); ++row) {
    texts.push_back(strings.IsNull(row) ? "" : Trim(strings.GetView(row)));
    if (!arrow::util::ValidateUTF8(texts.back()))
      return BadInput("it holds bytes that are not UTF-8 text; leave it out with --drop");
  }
  return absl::OkStatus();
}

// Each chunk brings a dictionary of its own.
absl::StatusOr<Piece> DictionaryPiece(const arrow::ChunkedArray& chunks) {
  std::vector<std::string_view> texts = {""};
  std::vector<int32_t> codes;
  codes.reserve(chunks.length());
  std::vector<ArrayPtr> held;
  for (const ArrayPtr& chunk : chunks.chunks()) {
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*chunk);
    const auto first_code = static_cast<int32_t>(texts.size());
    const int64_t size = encoded.dictionary()->length();
    HB_RETURN_IF_ERROR(AppendTexts(held.emplace_back(encoded.dictionary()), texts));
    HB_ASSIGN_OR_RETURN(const ArrayPtr cast, Cast(encoded.indices(), arrow::int32()));
    for (const std::optional<int32_t> index : static_cast<const arrow::Int32Array&>(*cast)) {
      if (index && (*index < 0 || *index >= size)) return BadInput("its dictionary is damaged");
      codes.push_back(index ? first_code + *index : 0);
    }
  }
  return Piece{.values = Narrow(Column::Of(std::move(codes))), .dictionary = Dictionary(texts)};
}

Piece BooleanPiece(const arrow::BooleanArray& array) {
  static constexpr std::string_view kTexts[] = {"false", "true", ""};
  std::vector<uint8_t> codes(array.length());
  for (int64_t row = 0; row < array.length(); ++row)
    codes[row] = array.IsNull(row) ? 2 : array.Value(row);
  return {.values = Column::Of(std::move(codes)), .dictionary = Dictionary(kTexts)};
}

}  // namespace

bool IsReadableType(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::DICTIONARY)
    return IsReadableType(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (id == Type::EXTENSION)
    return IsReadableType(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  return id == Type::NA || id == Type::BOOL || id == Type::DURATION || arrow::is_numeric(id) ||
         arrow::is_decimal(id) || arrow::is_temporal(id) || IsBytes(id);
}

bool IsBinaryType(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::DICTIONARY)
    return IsBinaryType(*static_cast<const arrow::DictionaryType&>(type).value_type());
  if (id == Type::EXTENSION)
    return IsBinaryType(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  return id == Type::BINARY || id == Type::LARGE_BINARY || id == Type::BINARY_VIEW;
}

absl::StatusOr<Piece> PieceFromArrow(const arrow::ChunkedArray& chunks, PieceForm form,
                                     Points points) {
  if (!IsReadableType(*chunks.type()))
    return BadInput("its type, ", chunks.type()->ToString(), ", cannot be read");
  if (IsDictionaryOfText(*chunks.type())) return DictionaryPiece(chunks);
  ArrayPtr array = chunks.chunk(0);
  if (chunks.num_chunks() > 1) {
    HB_ASSIGN_OR_RETURN(array, FromArrow(arrow::Concatenate(chunks.chunks(), ArrowPool())));
  }
  const Type::type id = array->type_id();
  if (id == Type::EXTENSION) {
    return PieceFromArrow(
        arrow::ChunkedArray(static_cast<const arrow::ExtensionArray&>(*array).storage()), form,
        points);
  }
  if (id == Type::DICTIONARY) {
    HB_ASSIGN_OR_RETURN(
        array, Cast(array, static_cast<const arrow::DictionaryType&>(*array->type()).value_type()));
    return PieceFromArrow(arrow::ChunkedArray(array), form, points);
  }
  if (id == Type::BOOL) return BooleanPiece(static_cast<const arrow::BooleanArray&>(*array));

  // Decimals go by their text, so that they round to the doubles that a CSV file would give.
  const bool by_text =
      id == Type::NA || IsBytes(id) || arrow::is_decimal(id) || arrow::is_time(id) ||
      (id == Type::UINT64 && !FitsInt64(static_cast<const arrow::UInt64Array&>(*array)));
  if (!by_text) {
    HB_ASSIGN_OR_RETURN(Piece piece, TypedPiece(array));
    return InForm(std::move(piece), form);
  }
  std::vector<std::string_view> cells;
  HB_RETURN_IF_ERROR(AppendTexts(array, cells));
  return PieceFromText(cells, form, IsBytes(id) ? points : Points::kDecimal);
}

}  // namespace hornbeam
