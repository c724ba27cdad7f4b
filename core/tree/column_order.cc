#include "core/tree/column_order.h"

#include <algorithm>
#include <numeric>

#include "core/util/random.h"

namespace hornbeam {
namespace {

// A tree has about this many different orders, or one for each column if that is more.
constexpr size_t kOrders = 1024;

}  // namespace

ColumnOrder::ColumnOrder(uint32_t columns, const v1::TreeRecipe& recipe) : columns_(columns) {
  if (recipe.in_forest()) {
    shuffles_ = 1 + kOrders / (columns_ + 1);
    starts_ = columns_;
  }
  orders_.resize(2 * shuffles_ * columns_ + kOverrun);
  Random random(DeriveKey(recipe.rows().seed(), Purpose::kColumnOrder, recipe.index()));
  for (size_t i = 0; i < shuffles_; ++i) {
    const std::span<uint32_t> order(orders_.data() + 2 * i * columns_, columns_);
    std::iota(order.begin(), order.end(), 0);
    if (recipe.in_forest()) random.Shuffle(order);
    std::ranges::copy(order, order.data() + columns_);
  }
}

}  // namespace hornbeam
