#include "core/net/row_store.h"

#include <algorithm>
#include <cstring>

#include "core/net/kernels.h"
#include "core/net/loss.h"
#include "core/net/row_chunks.h"
#include "core/table/row_split.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Columns are turned into rows in tiles of one cache line by this many rows.
constexpr size_t kTileRows = 256;
// Keeps a validation row with a wild target from making every epoch's loss infinite.
constexpr double kTargetLimit = 1e9;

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

int64_t RowStore::LoadingBytes(const v1::TableInfo& table, const Recipe& recipe, int threads) {
  // SplitRows holds the target, the weights and a few lists of rows.
  const bool weighted = table.weighted() || recipe.message().rows().balance_classes();
  const int64_t dealing = table.rows() * (weighted ? 36 : 20);
  // Each thread holds a tile's columns, at worst as doubles.
  const int64_t tile_columns = std::min<int64_t>(table.schema().features_size() + 1, 16);
  const int64_t reading = threads * std::min(table.rows(), kChunkRows) * (tile_columns + 2) * 8;
  return std::max(dealing, reading + 4 * table.rows());
}

absl::StatusOr<std::vector<uint32_t>> RowStore::Deal(const TableSource& table) {
  HB_ASSIGN_OR_RETURN(RowSplit split, SplitRows(table, recipe_.message().rows()));
  if (std::ssize(split.train) != recipe_.message().training_rows() ||
      std::ssize(split.validation) < recipe_.message().validation_rows()) {
    return absl::InternalError("the network's recipe counts other rows than the table has");
  }
  Random random(recipe_.Key(Draw::kDeal));
  random.Shuffle(std::span(split.train));
  random.Shuffle(std::span(split.validation));

  // First whether each of the table's rows is held, then where.
  std::vector<uint32_t> place(table.rows());
  const auto hold = [&](const std::vector<uint32_t>& dealt, Range range) {
    for (int64_t i = range.begin; i < range.end; ++i) place[dealt[i]] = 1;
    return std::vector<uint32_t>(dealt.begin() + range.begin, dealt.begin() + range.end);
  };
  for (int group = share_.group_begin(); group < share_.group_end(); ++group) {
    for (int lane = share_.lane_begin(); lane < share_.lane_end(); ++lane) {
      blocks_.push_back({hold(split.train, recipe_.schedule().TrainingRows(group, lane)),
                         hold(split.validation, recipe_.schedule().ValidationRows(group, lane))});
    }
  }
  std::vector<uint32_t> rows;
  rows.reserve(std::ranges::count(place, 1));
  for (size_t row = 0; row < place.size(); ++row) {
    if (place[row] == 0) continue;
    place[row] = rows.size();
    rows.push_back(row);
  }
  for (Block& block : blocks_) {
    for (uint32_t& row : block.training) row = place[row];
    for (uint32_t& row : block.validation) row = place[row];
  }

  bytes_ = hwy::AllocateAligned<uint8_t>(rows.size() * byte_count_ + 1);
  floats_ = hwy::AllocateAligned<float>(rows.size() * float_count_ + 1);
  if (!bytes_ || !floats_) return absl::ResourceExhaustedError("no memory for the training rows");
  if (!split.weights.empty()) {
    weights_.reserve(rows.size());
    for (const uint32_t row : rows) {
      weights_.push_back(std::min(split.weights[row] / recipe_.message().mean_weight(), 1e12));
    }
  }
  return rows;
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
      float* const answer = FloatsFrom(first).row(i + 1) - kAnswerColumns;
      const double target = cells.number(rows[i]);
      answer[kTargetColumn] =
          recipe_.classes() > 0 ? static_cast<float>(target)
                                : EncodeNumber(target, frame.target_center(), scale, kTargetLimit);
      answer[kWeightColumn] = weights_.empty() ? 1 : weights_[first + i];
    }
  }
}

absl::Status RowStore::Fill(const TableSource& table, const Tile& tile) {
  std::vector<Column> columns;
  for (size_t column = tile.column_begin; column < tile.column_end; ++column) {
    HB_ASSIGN_OR_RETURN(Column cells, table.Read(column, tile.chunk.begin, tile.chunk.end));
    columns.push_back(std::move(cells));
  }
  std::vector<uint32_t> rows;
  for (size_t done = 0; done < tile.rows.size(); done += rows.size()) {
    rows.resize(std::min(kTileRows, tile.rows.size() - done));
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = tile.rows[done + i] - tile.chunk.begin;
    for (size_t i = 0; i < columns.size(); ++i) {
      Encode(tile.column_begin + i, columns[i], rows, tile.chunk.first + done);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<const RowStore>> RowStore::Load(const TableSource& table,
                                                               const Recipe& recipe,
                                                               const v1::NetworkShare& share) {
  std::unique_ptr<RowStore> store(new RowStore(recipe, share));
  HB_ASSIGN_OR_RETURN(const std::vector<uint32_t> rows, store->Deal(table));
  const size_t columns = table.target_column() + 1;
  std::vector<Tile> tiles;
  for (const RowChunk& chunk : ChunkRows(rows, table.rows())) {
    for (size_t begin = 0; begin < columns; begin = tiles.back().column_end) {
      const size_t end = begin < store->byte_count_
                             ? std::min(begin + kCacheLine, store->byte_count_)
                             : std::min(begin + kCacheLine / sizeof(float), columns);
      tiles.push_back({chunk, std::span(rows).subspan(chunk.first, chunk.count), begin, end});
    }
  }
  HB_RETURN_IF_ERROR(
      ParallelForStatus(tiles.size(), [&](size_t i) { return store->Fill(table, tiles[i]); }));
  store->weights_ = std::vector<float>();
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
