// The RowEncoder of batch_reader.h.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/table/batch_reader.h"
#include "core/table/cell_encoder.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kNoFeature = -1;

// All of a batch's values, feature after feature, so that a row costs a few allocations however
// many columns it has. A feature uses either the numbers, or the integers and the mask.
struct Values {
  explicit Values(size_t cells) : numbers(cells, kNan), integers(cells), missing(cells, 1) {}

  std::vector<double> numbers;
  std::vector<int64_t> integers;
  std::vector<uint8_t> missing;
};

// As a file would spell it. `scratch` holds the text of a number.
std::string_view Spell(const Cell& cell, std::string& scratch) {
  if (const auto* text = std::get_if<std::string_view>(&cell)) return Trim(*text);
  if (const auto* boolean = std::get_if<bool>(&cell)) return *boolean ? "true" : "false";
  if (const auto* whole = std::get_if<int64_t>(&cell)) return scratch = absl::StrCat(*whole);
  if (const auto* number = std::get_if<double>(&cell)) return scratch = FormatNumber(*number);
  return "";
}

}  // namespace

struct RowEncoder::State {
  explicit State(v1::Schema model_schema) : schema(std::move(model_schema)) {
    for (int feature = 0; feature < schema.features_size(); ++feature) {
      const v1::ColumnSpec& spec = schema.features(feature);
      encoders.emplace_back(spec, std::span<const std::string>());
      by_name.emplace(spec.name(), feature);
      const auto [entry, added] = by_folded_name.emplace(FoldCase(spec.name()), feature);
      if (!added) entry->second = kNoFeature;
    }
  }

  // Points each feature at its cell. An exact name wins over one in another letter case.
  absl::Status Match(const std::vector<NamedCell>& row, std::span<const Cell*> cells) const {
    std::ranges::fill(cells, nullptr);
    for (const NamedCell& cell : row) {
      const auto found = by_name.find(cell.column);
      if (found == by_name.end()) continue;
      if (cells[found->second] != nullptr)
        return BadInput("the name ", Quoted(cell.column), " is repeated");
      cells[found->second] = &cell.value;
    }
    if (std::ranges::find(cells, nullptr) == cells.end()) return absl::OkStatus();
    for (const NamedCell& cell : row) {
      const auto found = by_folded_name.find(FoldCase(Trim(cell.column)));
      if (found != by_folded_name.end() && found->second != kNoFeature &&
          cells[found->second] == nullptr) {
        cells[found->second] = &cell.value;
      }
    }
    const auto absent = std::ranges::find(cells, nullptr);
    if (absent == cells.end()) return absl::OkStatus();
    return BadInput("no column ", Quoted(encoders[absent - cells.begin()].spec().name()),
                    "; give it a null if its value is missing");
  }

  absl::StatusOr<std::optional<Number>> Encode(size_t feature, const Cell& cell, int64_t row,
                                               std::vector<std::string>& unseen) const {
    const CellEncoder& encoder = encoders[feature];
    const v1::ColumnSpec& spec = encoder.spec();
    const auto* number = std::get_if<double>(&cell);
    if (number != nullptr && spec.type() == v1::COLUMN_TYPE_NUMBER &&
        encoder.form() == PieceForm::kTyped) {
      return Number{*number};
    }
    std::string scratch;
    const std::string_view text = Spell(cell, scratch);
    CellFindings findings;
    CellEncoder::Value value = encoder.EncodeText(text, {}, findings);
    if (!value.ok()) return encoder.CellError(text, row, value.status());
    if (spec.type() != v1::COLUMN_TYPE_CATEGORY || !*value ||
        (*value)->integer < spec.levels_size())
      return value;
    unseen.emplace_back(text);
    return Number::Whole(spec.levels_size() + std::ssize(unseen) - 1);
  }

  const v1::Schema schema;
  std::vector<CellEncoder> encoders;
  absl::flat_hash_map<std::string_view, int> by_name;
  absl::flat_hash_map<std::string, int> by_folded_name;
};

RowEncoder::RowEncoder(const v1::Schema& schema) : state_(std::make_unique<State>(schema)) {}
RowEncoder::~RowEncoder() = default;

absl::StatusOr<Batch> RowEncoder::Encode(std::span<const std::vector<NamedCell>> rows) const {
  const size_t features = state_->encoders.size();
  Batch batch = {.rows = rows.size(), .unseen = std::vector<std::vector<std::string>>(features)};
  std::vector<const Cell*> cells(features);
  // Rows that are too short are refused before memory is set aside for them all.
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].size() < features)
      return WithContext(state_->Match(rows[row], cells), absl::StrCat("row ", row + 1));
  }
  const auto values = std::make_shared<Values>(features * rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    if (const absl::Status status = state_->Match(rows[row], cells); !status.ok()) {
      return WithContext(status, absl::StrCat("row ", row + 1));
    }
    for (size_t feature = 0; feature < features; ++feature) {
      HB_ASSIGN_OR_RETURN(const std::optional<Number> value,
                          state_->Encode(feature, *cells[feature], static_cast<int64_t>(row) + 1,
                                         batch.unseen[feature]));
      if (!value) continue;
      const size_t at = feature * rows.size() + row;
      values->numbers[at] = value->value;
      values->integers[at] = value->integer;
      values->missing[at] = 0;
    }
  }
  batch.features.reserve(features);
  for (size_t feature = 0; feature < features; ++feature) {
    const auto own = [&]<typename T>(const std::vector<T>& all) {
      return std::span(all).subspan(feature * rows.size(), rows.size());
    };
    if (state_->encoders[feature].spec().type() == v1::COLUMN_TYPE_NUMBER) {
      batch.features.emplace_back(own(values->numbers), std::span<const uint8_t>(), values);
    } else {
      batch.features.emplace_back(own(values->integers), own(values->missing), values);
    }
  }
  return batch;
}

}  // namespace hornbeam
