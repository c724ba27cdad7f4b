#include "core/tree/subtable.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace hornbeam {
namespace {

// About half of what a core's own cache holds.
constexpr size_t kMostBytes = 384 << 10;
constexpr size_t kMostRows = 4096;
constexpr size_t kMaxComparedRowBytes = 1024;

static_assert(std::endian::native == std::endian::little);

}  // namespace

Subtable::Subtable(const RankedTable& table, const Bag& bag)
    : table_(table),
      full_bag_(bag),
      capacity_(
          std::min({kMostRows, kMostBytes / (table.row_bytes() + 1), bag.targets->table_rows})),
      own_numbers_(capacity_),
      rows_(row_memory_.Reserve(capacity_ * table.row_bytes())) {
  targets_.classes = bag.targets->classes;
  if (targets_.classes == 0) targets_.values.resize(capacity_);
  if (!bag.draws.empty()) {
    bag_.draws.resize(capacity_);
    targets_.rows.weights.resize(capacity_);
  }
  bag_.targets = &targets_;
  bag_.leaf_weight_unit = bag.leaf_weight_unit;
  if (table.row_bytes() > kMaxComparedRowBytes) return;
  differences_.Reserve(table.row_bytes());
  for (int column = 0; column < table.size(); ++column) {
    const KeyView view = keys(column);
    fields_.push_back({static_cast<uint32_t>(view.base - rows_), view.mask()});
  }
}

void Subtable::Load(const Node& node) {
  uint32_t count = 0;
  const auto renumber = [&](uint32_t& row) {
    own_numbers_[count] = row;
    row = count++;
  };
  for (Sample& sample : node.samples) renumber(sample.row);
  for (uint32_t& row : node.left_out) renumber(row);
  table_.CopyRows(std::span(own_numbers_).first(count), rows_);
  for (size_t i = 0; i < node.samples.size() && targets_.classes == 0; ++i) {
    targets_.values[i] = full_bag_.targets->values[own_numbers_[i]];
  }
  for (size_t i = 0; i < node.samples.size() && !bag_.draws.empty(); ++i) {
    bag_.draws[i] = full_bag_.draws[own_numbers_[i]];
    targets_.rows.weights[i] = full_bag_.targets->rows.weights[own_numbers_[i]];
  }
}

void Subtable::Unload(const Node& node) const {
  for (uint32_t& row : node.left_out) row = own_numbers_[row];
}

}  // namespace hornbeam
