#include "core/net/row_store.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/net/kernels.h"
#include "core/net/row_chunks.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Columns are turned into rows in tiles that stay in the cache.
constexpr size_t kTileBytes = 64;
constexpr size_t kTileFloats = 8;
constexpr size_t kTileRows = 256;
// Keeps a validation row with a wild target from making every epoch's loss infinite.
constexpr double kTargetLimit = 1e9;

absl::Status Misdealt() { return absl::InternalError("a group's rows do not suit its network"); }

template <typename Use>
void ForEachRow(std::vector<RowStore::Block>& blocks, Use use) {
  for (RowStore::Block& block : blocks) {
    for (uint32_t& row : block.training) use(row);
    for (uint32_t& row : block.validation) use(row);
  }
}

}  // namespace

// Some columns of one chunk's rows.
struct RowStore::Tile {
  RowChunk chunk;
  std::span<const uint32_t> rows;
  size_t column_begin;
  size_t column_end;
};

RowStore::RowStore(const Recipe& recipe, const v1::NetworkShare& share)
    : recipe_(recipe),
      share_(share),
      byte_count_(recipe.message().byte_features()),
      float_count_(recipe.encoder().record_size() - byte_count_ + kAnswerColumns) {
  for (const Encoder::Feature& feature : recipe.encoder().features().first(byte_count_)) {
    const v1::NumberEncoding& number = feature.encoding.number();
    byte_scale_.push_back(number.scale());
    byte_offset_.push_back(-number.center() * number.scale());
    byte_limit_ = number.limit();
  }
}

int64_t RowStore::LoadingBytes(const v1::TableInfo& table, int threads) {
  // Each thread holds a tile's columns, at worst as doubles, and two more on their way in.
  const int64_t columns = std::min<int64_t>(table.schema().features_size() + 1, kTileFloats) + 2;
  const int64_t reading = threads * std::min(table.rows(), kBlockRows) * columns * sizeof(double);
  // Renumber's bits and counts.
  return reading + table.rows() / 5;
}

absl::Status RowStore::AddGroup(int group, const v1::NetworkGroup& dealt,
                                std::vector<float>& weights) {
  if (!dealt.weights().empty() && dealt.weights_size() != dealt.rows_size()) return Misdealt();
  int64_t at = 0;
  for (int lane = 0; lane < share_.lane_end(); ++lane) {
    const int64_t first = at;
    const int64_t middle = first + recipe_.schedule().TrainingRows(group, lane).size();
    at = middle + recipe_.schedule().ValidationRows(group, lane).size();
    if (at > dealt.rows_size()) return Misdealt();
    if (lane < share_.lane_begin()) continue;
    const uint32_t* const rows = dealt.rows().data();
    blocks_.push_back({{rows + first, rows + middle}, {rows + middle, rows + at}});
    if (dealt.weights().empty()) continue;
    weights.insert(weights.end(), dealt.weights().begin() + first, dealt.weights().begin() + at);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<uint32_t>> RowStore::Renumber(int64_t table_rows) {
  std::vector<uint64_t> held((table_rows + 63) / 64);
  bool sound = true;
  ForEachRow(blocks_, [&](uint32_t row) {
    sound &= row < table_rows;
    if (sound) held[row / 64] |= uint64_t{1} << row % 64;
  });
  if (!sound) return Misdealt();
  std::vector<uint32_t> held_before = {0};
  for (const uint64_t bits : held) held_before.push_back(held_before.back() + std::popcount(bits));
  std::vector<uint32_t> rows(held_before.back());
  ForEachRow(blocks_, [&](uint32_t& row) {
    const uint64_t earlier = held[row / 64] & ((uint64_t{1} << row % 64) - 1);
    const uint32_t place = held_before[row / 64] + std::popcount(earlier);
    rows[place] = std::exchange(row, place);
  });
  return rows;
}

void RowStore::StoreWeights(std::span<const float> weights) {
  size_t next = 0;
  ForEachRow(blocks_, [&](uint32_t row) {
    AnswerOf(row)[kWeightColumn] = next < weights.size() ? weights[next++] : 1;
  });
}

// Encodes `rows` of `cells` into the stored rows from `first` on.
void RowStore::Encode(size_t column, const Column& cells, std::span<const uint32_t> rows,
                      size_t first) {
  if (column < byte_count_) {
    cells.Visit([&, stride = byte_count_](auto values) {
      uint8_t* out = &bytes_[first * stride + column];
      for (const uint32_t row : rows) {
        *out = static_cast<uint8_t>(values[row]);
        out += stride;
      }
    });
  } else if (column < recipe_.encoder().features().size()) {
    recipe_.encoder().Encode(column, cells, rows, FloatsFrom(first), byte_count_);
  } else {
    const v1::Network& frame = recipe_.message().frame();
    const double scale = frame.target_scale() > 0 ? 1 / frame.target_scale() : 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const double target = cells.number(rows[i]);
      AnswerOf(first + i)[kTargetColumn] =
          recipe_.classes() > 0 ? static_cast<float>(target)
                                : EncodeNumber(target, frame.target_center(), scale, kTargetLimit);
    }
  }
}

template <typename Place>
void RowStore::EncodeTile(const Tile& tile, std::span<const Column> columns, Place place) {
  std::vector<uint32_t> rows;
  for (size_t done = 0; done < tile.rows.size(); done += rows.size()) {
    rows.resize(std::min(kTileRows, tile.rows.size() - done));
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = place(done + i);
    for (size_t i = 0; i < columns.size(); ++i) {
      Encode(tile.column_begin + i, columns[i], rows, tile.chunk.first + done);
    }
  }
}

absl::Status RowStore::Fill(const RowSource& source, const Tile& tile) {
  std::vector<Column> columns;
  if (source.pick) {
    HB_ASSIGN_OR_RETURN(columns, source.pick({static_cast<int>(tile.column_begin),
                                              static_cast<int>(tile.column_end), tile.rows}));
    EncodeTile(tile, columns, std::identity());
    return absl::OkStatus();
  }
  for (size_t column = tile.column_begin; column < tile.column_end; ++column) {
    HB_ASSIGN_OR_RETURN(Column cells, source.table.Read(column, tile.chunk.begin, tile.chunk.end));
    columns.push_back(std::move(cells));
  }
  EncodeTile(tile, columns, [&](size_t i) { return tile.rows[i] - tile.chunk.begin; });
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<const RowStore>> RowStore::Load(const RowSource& source,
                                                               const Recipe& recipe,
                                                               const v1::NetworkShare& share) {
  std::unique_ptr<RowStore> store(new RowStore(recipe, share));
  const TableSource& table = source.table;
  std::vector<float> weights;
  for (int group = share.group_begin(); group < share.group_end(); ++group) {
    HB_ASSIGN_OR_RETURN(const v1::NetworkGroup dealt, source.group(group));
    HB_RETURN_IF_ERROR(store->AddGroup(group, dealt, weights));
  }
  HB_ASSIGN_OR_RETURN(const std::vector<uint32_t> rows, store->Renumber(table.rows()));
  store->bytes_ = hwy::AllocateAligned<uint8_t>(rows.size() * store->byte_count_ + 1);
  store->floats_ = hwy::AllocateAligned<float>(rows.size() * store->float_count_ + 1);
  if (!store->bytes_ || !store->floats_) {
    return absl::ResourceExhaustedError("there is no memory for the training rows");
  }

  const size_t columns = table.target_column() + 1;
  std::vector<Tile> tiles;
  for (const RowChunk& chunk : ChunkRows(rows, table.rows())) {
    for (size_t begin = 0; begin < columns; begin = tiles.back().column_end) {
      const size_t end = begin < store->byte_count_
                             ? std::min(begin + kTileBytes, store->byte_count_)
                             : std::min(begin + kTileFloats, columns);
      tiles.push_back({chunk, std::span(rows).subspan(chunk.first, chunk.count), begin, end});
    }
  }
  HB_RETURN_IF_ERROR(
      ParallelForStatus(tiles.size(), [&](size_t i) { return store->Fill(source, tiles[i]); }));
  store->StoreWeights(weights);
  return store;
}

void RowStore::Gather(std::span<const uint32_t> rows, Matrix out) const {
  // The rows lie scattered, so ask for each a little before it is needed.
  const size_t row_bytes = byte_count_ + sizeof(float) * float_count_;
  const size_t lead = std::clamp<size_t>(4096 / row_bytes, 1, 16);
  for (size_t i = 0; i < rows.size() + lead; ++i) {
    if (i < rows.size()) {
      Prefetch(std::span(&bytes_[rows[i] * byte_count_], byte_count_));
      Prefetch(std::span(FloatsFrom(rows[i]).data, float_count_));
    }
    if (i < lead) continue;
    const size_t row = rows[i - lead];
    float* const record = out.row(i - lead);
    if (byte_count_ > 0) {
      ScaleBytes({&bytes_[row * byte_count_], byte_count_},
                 {byte_scale_.data(), byte_offset_.data(), byte_limit_}, record);
    }
    std::memcpy(record + byte_count_, FloatsFrom(row).data, sizeof(float) * float_count_);
  }
}

}  // namespace hornbeam
