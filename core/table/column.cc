#include "core/table/column.h"

namespace hornbeam {
namespace {

template <typename T>
std::vector<T> Pick(std::span<const T> values, std::span<const uint32_t> rows) {
  if (values.empty()) return {};
  std::vector<T> picked(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) picked[i] = values[rows[i]];
  return picked;
}

}  // namespace

Column Column::Slice(size_t begin, size_t end) const {
  const size_t count = end - begin;
  return {Visit([&](auto values) { return Values(values.subspan(begin, count)); }),
          missing_mask_.empty() ? missing_mask_ : missing_mask_.subspan(begin, count), owner_};
}

Column Column::Gather(std::span<const uint32_t> rows) const {
  return Visit([&](auto values) { return Of(Pick(values, rows), Pick(missing_mask_, rows)); });
}

}  // namespace hornbeam
