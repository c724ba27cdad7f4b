#include "core/net/gradient.h"

#include <algorithm>

#include "core/util/status.h"

namespace hornbeam {

Gradient::Gradient(const Shape& shape)
    : shape_(&shape),
      dense_(shape.dense_size()),
      row_of_(shape.indicators()),
      rows_(shape.indicator_stride()) {}

void Gradient::Reset() {
  loss_ = 0;
  for (const uint32_t indicator : indicators_) row_of_[indicator] = 0;
  indicators_.clear();
}

uint32_t Gradient::RowFor(uint32_t indicator) {
  if (Has(indicator)) return row_of_[indicator];
  indicators_.push_back(indicator);
  const size_t stride = shape_->indicator_stride();
  const size_t start = indicators_.size() * stride;
  if (rows_.size() < start + stride) rows_.resize(start + stride);
  std::fill_n(&rows_[start], stride, 0.0f);
  return row_of_[indicator] = indicators_.size();
}

void Gradient::AddIndicatorRows(ConstMatrix picks, ConstMatrix deltas) {
  picked_rows_.resize(picks.rows * picks.columns);
  const Matrix picked{picked_rows_.data(), picks.rows, picks.columns, picks.columns};
  for (size_t row = 0; row < picks.rows; ++row) {
    for (size_t i = 0; i < picks.columns; ++i) {
      picked.row(row)[i] = static_cast<float>(RowFor(static_cast<int>(picks.row(row)[i])));
    }
  }
  ScatterSums(deltas, picked,
              {rows_.data(), indicators_.size() + 1, deltas.columns, shape_->indicator_stride()});
}

absl::Status Gradient::Load(const v1::NetworkGradient& message) {
  const size_t stride = shape_->indicator_stride();
  const auto exists = [&](uint32_t indicator) { return indicator < row_of_.size(); };
  if (message.dense().size() != dense_.size() ||
      message.indicator_rows().size() != message.indicators().size() * stride ||
      !std::ranges::all_of(message.indicators(), exists)) {
    return absl::InternalError("a worker returned a gradient that does not suit the network");
  }
  Reset();
  loss_ = message.loss();
  std::copy_n(message.dense().data(), dense_.size(), dense_.data());
  for (int i = 0; i < message.indicators_size(); ++i) {
    const size_t row = RowFor(message.indicators(i));
    std::copy_n(message.indicator_rows().data() + i * stride, stride, &rows_[row * stride]);
  }
  return absl::OkStatus();
}

double GradientSum::Loss() const {
  const size_t half = leaves_.size() / 2;
  if (half == 0) return leaves_[0].loss();
  return GradientSum(leaves_.first(half)).Loss() + GradientSum(leaves_.last(half)).Loss();
}

void GradientSum::WithDense(size_t offset, absl::FunctionRef<void(Addends)> use) const {
  std::array<const float*, kMaxAddends> parts{};
  for (size_t i = 0; i < leaves_.size(); ++i) parts[i] = leaves_[i].dense() + offset;
  use(std::span(parts).first(leaves_.size()));
}

void GradientSum::ForEachIndicator(size_t slice, size_t slices,
                                   absl::FunctionRef<void(uint32_t, Addends)> use) const {
  std::array<const float*, kMaxAddends> rows{};
  for (size_t first = 0; first < leaves_.size(); ++first) {
    for (const uint32_t indicator : leaves_[first].indicators()) {
      const auto has = [&](const Gradient& leaf) { return leaf.Has(indicator); };
      if ((indicator & (slices - 1)) != slice || std::ranges::any_of(leaves_.first(first), has)) {
        continue;
      }
      for (size_t i = 0; i < leaves_.size(); ++i) rows[i] = leaves_[i].IndicatorRow(indicator);
      use(indicator, std::span(rows).first(leaves_.size()));
    }
  }
}

v1::NetworkGradient GradientSum::ToMessage(const Shape& shape) const {
  const auto append = [](Addends addends, size_t size, google::protobuf::RepeatedField<float>& to) {
    to.Reserve(to.size() + size);
    AddPairwise(addends, {to.AddNAlreadyReserved(size), size});
  };
  v1::NetworkGradient message;
  message.set_loss(Loss());
  WithDense(0, [&](Addends parts) { append(parts, shape.dense_size(), *message.mutable_dense()); });
  ForEachIndicator(0, 1, [&](uint32_t indicator, Addends rows) {
    message.add_indicators(indicator);
    append(rows, shape.indicator_stride(), *message.mutable_indicator_rows());
  });
  return message;
}

}  // namespace hornbeam
