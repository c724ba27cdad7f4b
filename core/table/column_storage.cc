#include "core/table/column_storage.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

namespace hornbeam {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename To, typename From>
void Copy(std::span<const From> values, std::span<const uint8_t> missing, To* __restrict out) {
  constexpr bool kToInteger = std::is_floating_point_v<From> && std::is_integral_v<To>;
  for (size_t i = 0; i < values.size(); ++i) {
    out[i] = kToInteger && std::isnan(values[i]) ? 0 : static_cast<To>(values[i]);
  }
  if constexpr (std::is_floating_point_v<To>) {
    for (size_t i = 0; i < missing.size(); ++i) {
      if (missing[i] != 0) out[i] = std::numeric_limits<To>::quiet_NaN();
    }
  }
}

std::vector<uint8_t> JoinMasks(std::span<const Column> parts, size_t rows) {
  std::vector<uint8_t> mask;
  size_t at = 0;
  for (const Column& part : parts) {
    if (CountMissing(part) > 0) {
      mask.resize(rows);
      if (HasFloatingStorage(part)) {
        for (size_t i = 0; i < part.size(); ++i) mask[at + i] = part.missing(i);
      } else {
        std::ranges::copy(part.missing_mask(), mask.data() + at);
      }
    }
    at += part.size();
  }
  return mask;
}

template <typename To>
Column JoinAs(std::span<const Column> parts) {
  size_t rows = 0;
  for (const Column& part : parts) rows += part.size();
  struct Owner {
    std::unique_ptr<To[]> values;
    std::vector<uint8_t> mask;
  };
  auto owner = std::make_shared<Owner>();
  owner->values = std::make_unique_for_overwrite<To[]>(rows);
  if (std::is_integral_v<To>) owner->mask = JoinMasks(parts, rows);
  To* out = owner->values.get();
  for (const Column& part : parts) {
    part.Visit([&](auto values) { Copy(values, part.missing_mask(), out); });
    out += part.size();
  }
  return {std::span<const To>(owner->values.get(), rows), owner->mask, owner};
}

Column JoinAs(v1::Storage storage, std::span<const Column> parts) {
  if (parts.size() == 1 && StorageOf(parts[0]) == storage) return parts[0];
  return WithType(storage, [&](auto zero) { return JoinAs<decltype(zero)>(parts); });
}

v1::Storage StorageForRange(int64_t low, int64_t high) {
  if (low >= 0 && std::in_range<uint8_t>(high)) return v1::STORAGE_UINT8;
  if (std::in_range<int16_t>(low) && std::in_range<int16_t>(high)) return v1::STORAGE_INT16;
  return std::in_range<int32_t>(low) && std::in_range<int32_t>(high) ? v1::STORAGE_INT32
                                                                     : v1::STORAGE_INT64;
}

template <typename T>
bool FitsFloat(std::span<const T> values) {
  return std::ranges::all_of(
      values, [](double value) { return static_cast<float>(value) == value || std::isnan(value); });
}

template <typename T>
v1::Storage NarrowestStorage(std::span<const T> values) {
  if constexpr (std::is_same_v<T, uint8_t>) return v1::STORAGE_UINT8;
  T low = 0, high = 0;
  for (const T value : values) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) continue;
      if (!Number::Real(value).whole)
        return FitsFloat(values) ? v1::STORAGE_FLOAT : v1::STORAGE_DOUBLE;
    }
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  return StorageForRange(static_cast<int64_t>(low), static_cast<int64_t>(high));
}

}  // namespace

// v1::Storage counts from 1 in the order of Column::Values, the narrowest first.
v1::Storage StorageOf(const Column& column) {
  return column.Visit(
      [](auto values) { return static_cast<v1::Storage>(Column::Values(values).index() + 1); });
}

bool HasFloatingStorage(const Column& column) { return StorageOf(column) >= v1::STORAGE_FLOAT; }

int64_t CountMissing(const Column& column) {
  return column.Visit([&]<typename T>(std::span<const T> values) -> int64_t {
    if constexpr (std::is_floating_point_v<T>) {
      return std::ranges::count_if(values, [](T value) { return std::isnan(value); });
    } else {
      return std::ranges::count_if(column.missing_mask(), [](uint8_t mark) { return mark != 0; });
    }
  });
}

Column Narrow(const Column& column) {
  return JoinAs(column.Visit([](auto values) { return NarrowestStorage(values); }), {&column, 1});
}

Column Concatenate(std::span<const Column> parts) {
  v1::Storage storage = v1::STORAGE_UINT8;
  for (const Column& part : parts) storage = std::max(storage, StorageOf(part));
  const auto fits_float = [](const Column& part) {
    return StorageOf(part) == v1::STORAGE_FLOAT ||
           part.Visit([](auto values) { return FitsFloat(values); });
  };
  if (storage == v1::STORAGE_FLOAT && !std::ranges::all_of(parts, fits_float))
    storage = v1::STORAGE_DOUBLE;
  return JoinAs(storage, parts);
}

Column Lookup(const Column& table, const Column& codes) {
  return codes.Visit([&]<typename Code>(std::span<const Code> indices) {
    if constexpr (std::is_floating_point_v<Code>) {
      return Column();
    } else {
      const auto pick = [&]<typename T>(std::span<const T> values) {
        std::vector<T> picked(values.empty() ? 0 : indices.size());
        for (size_t i = 0; i < picked.size(); ++i) picked[i] = values[indices[i]];
        return picked;
      };
      return table.Visit(
          [&](auto values) { return Column::Of(pick(values), pick(table.missing_mask())); });
    }
  });
}

void NumberBuilder::AddMissing() {
  if (floating_) {
    reals_.push_back(kNan);
    return;
  }
  missing_.resize(rows_);
  missing_[integers_.size()] = 1;
  integers_.push_back(0);
}

void NumberBuilder::SwitchToFloating(double next) {
  floating_ = true;
  reals_.reserve(rows_);
  for (size_t i = 0; i < integers_.size(); ++i) {
    reals_.push_back(!missing_.empty() && missing_[i] != 0 ? kNan
                                                           : static_cast<double>(integers_[i]));
  }
  reals_.push_back(next);
}

Column NumberBuilder::Finish() && {
  const Column wide = floating_ ? Column::Of(std::move(reals_))
                                : Column::Of(std::move(integers_), std::move(missing_));
  return Narrow(wide);
}

}  // namespace hornbeam
