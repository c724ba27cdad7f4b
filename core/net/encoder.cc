#include "core/net/encoder.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/util/status.h"

namespace hornbeam {
namespace {

bool IsShare(float value) { return value >= 0 && value <= 1; }

bool IsValid(const v1::NumberEncoding& number) {
  return std::isfinite(number.center()) && std::isfinite(number.scale()) &&
         std::isfinite(number.limit()) && std::abs(number.mean()) <= number.limit() &&
         IsShare(number.missing_share());
}

bool IsValid(const v1::CategoryEncoding& category, int levels) {
  const auto exists = [&](uint32_t indicator) { return indicator < category.share().size(); };
  return category.level_indicator_size() == levels &&
         std::ranges::all_of(category.level_indicator(), exists) &&
         exists(category.unseen_indicator()) && exists(category.missing_indicator()) &&
         std::ranges::all_of(category.share(), IsShare);
}

// `out` points at the feature's slot of the first record.
template <typename Rows>
void EncodeNumbers(const Encoder::Feature& feature, const Column& column, const Rows& rows,
                   Matrix out) {
  const v1::NumberEncoding& number = feature.encoding.number();
  const std::span<const uint8_t> mask = column.missing_mask();
  column.Visit([&]<typename T>(std::span<const T> values) {
    const double center = number.center(), scale = number.scale(), limit = number.limit();
    const float mean = number.mean();
    const size_t flag = feature.flag_slot == 0 ? 0 : feature.flag_slot - feature.slot;
    float* slot = out.data;
    for (const size_t row : rows) {
      const bool missing = (std::is_floating_point_v<T> && std::isnan(values[row])) ||
                           (!mask.empty() && mask[row] != 0);
      if (flag > 0) slot[flag] = missing ? 1 : 0;
      *slot = missing ? mean : EncodeNumber(values[row], center, scale, limit);
      slot += out.stride;
    }
  });
}

template <typename Rows>
void EncodeLevels(const Encoder::Feature& feature, const Column& column, const Rows& rows,
                  Matrix out) {
  const v1::CategoryEncoding& category = feature.encoding.category();
  const std::span<const uint32_t> indicators = category.level_indicator();
  const std::span<const uint8_t> mask = column.missing_mask();
  column.Visit([&](auto codes) {
    float* slot = out.data;
    for (const size_t row : rows) {
      const auto code = static_cast<double>(codes[row]);
      uint32_t indicator = category.unseen_indicator();
      if (code >= 0 && code < indicators.size()) indicator = indicators[static_cast<int>(code)];
      if (std::isnan(code) || (!mask.empty() && mask[row] != 0)) {
        indicator = category.missing_indicator();
      }
      *slot = static_cast<float>(static_cast<int>(feature.first_indicator + indicator));
      slot += out.stride;
    }
  });
}

template <typename Rows>
void EncodeFeature(const Encoder::Feature& feature, const Column& column, const Rows& rows,
                   Matrix out) {
  feature.encoding.has_number() ? EncodeNumbers(feature, column, rows, out)
                                : EncodeLevels(feature, column, rows, out);
}

}  // namespace

absl::Status ValidateEncoding(const v1::Schema& schema, const v1::Network& network) {
  if (network.features_size() != schema.features_size()) {
    return BadInput("the network encodes ", network.features_size(), " columns, not ",
                    schema.features_size());
  }
  size_t indicators = 0;
  for (int i = 0; i < schema.features_size(); ++i) {
    const v1::FeatureEncoding& feature = network.features(i);
    const v1::ColumnSpec& column = schema.features(i);
    const bool valid = column.type() == v1::COLUMN_TYPE_CATEGORY
                           ? IsValid(feature.category(), column.levels_size())
                           : feature.has_number() && IsValid(feature.number());
    if (!valid) return BadInput("the network's encoding of column ", i + 1, " is not valid");
    indicators += feature.category().share_size();
  }
  if (indicators > kMaxIndicators) {
    return BadInput("the category columns have ", indicators,
                    " values in all, and a network takes at most ", kMaxIndicators);
  }
  if (!std::isfinite(network.target_center()) || !std::isfinite(network.target_scale())) {
    return BadInput("the network's scaling of the target is not finite");
  }
  return absl::OkStatus();
}

Encoder::Encoder(const v1::Network& network) {
  for (const v1::FeatureEncoding& encoding : network.features()) {
    features_.push_back(
        {.encoding = encoding, .slot = encoding.has_number() ? dense_inputs_++ : 0});
  }
  for (Feature& feature : features_) {
    if (feature.encoding.number().missing_share() > 0) feature.flag_slot = dense_inputs_++;
  }
  for (Feature& feature : features_) {
    if (feature.encoding.has_number()) continue;
    feature.slot = dense_inputs_ + categories_++;
    feature.first_indicator = indicators_;
    indicators_ += feature.encoding.category().share_size();
  }
}

void Encoder::Encode(size_t feature, const Column& column, std::span<const uint32_t> rows,
                     Matrix records, size_t first_slot) const {
  EncodeFeature(features_[feature], column, rows,
                records.Columns(features_[feature].slot - first_slot, 1));
}

void Encoder::EncodeRows(std::span<const Column> features, size_t first_row, Matrix records) const {
  const auto rows = std::views::iota(first_row, first_row + records.rows);
  for (size_t i = 0; i < features_.size(); ++i) {
    // The processor follows a few columns on its own, but not hundreds.
    constexpr size_t kLead = 4;
    if (i + kLead < features_.size() && records.rows > 1) {
      features[i + kLead].Visit(
          [&](auto values) { Prefetch(values.subspan(first_row, records.rows)); });
    }
    EncodeFeature(features_[i], features[i], rows, records.Columns(features_[i].slot, 1));
  }
}

}  // namespace hornbeam
