#include "core/model/fingerprint.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/table/column_block.h"
#include "core/util/parallel.h"
#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// Hashes each value as a double, so that its storage does not matter.
void MixIn(const Column& column, std::span<uint64_t> hashes) {
  constexpr uint64_t kMissing = ~uint64_t{0};
  const std::span<const uint8_t> mask = column.missing_mask();
  column.Visit([&](auto values) {
    for (size_t row = 0; row < values.size(); ++row) {
      const double value = values[row] + 0.0;  // Makes -0 into 0.
      const bool missing = std::isnan(value) || (!mask.empty() && mask[row] != 0);
      const uint64_t bits = missing ? kMissing : std::bit_cast<uint64_t>(value);
      hashes[row] = Scramble(hashes[row] + kGoldenGamma + bits);
    }
  });
}

}  // namespace

std::vector<int> FingerprintFeatures(int feature_count) {
  std::vector<int> features(std::min(feature_count, 32));
  for (size_t i = 0; i < features.size(); ++i) features[i] = i * feature_count / features.size();
  return features;
}

void AddToFingerprint(std::span<const Column> features, const Column& target,
                      v1::TableFingerprint& fingerprint) {
  std::vector<uint64_t> hashes(target.size());
  for (const Column& feature : features) MixIn(feature, hashes);
  MixIn(target, hashes);
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (target.missing(row)) continue;
    fingerprint.set_rows(fingerprint.rows() + 1);
    fingerprint.set_hash(fingerprint.hash() + hashes[row]);
  }
}

absl::StatusOr<v1::TableFingerprint> FingerprintRows(const TableSource& table, int64_t begin,
                                                     int64_t end) {
  std::vector<v1::TableFingerprint> blocks((end - begin + kBlockRows - 1) / kBlockRows);
  HB_RETURN_IF_ERROR(ParallelForStatus(blocks.size(), [&](size_t block) {
    const int64_t first = begin + block * kBlockRows;
    const int64_t last = std::min<int64_t>(first + kBlockRows, end);
    std::vector<Column> features;
    for (const int feature : FingerprintFeatures(table.feature_count())) {
      HB_ASSIGN_OR_RETURN(features.emplace_back(), table.Read(feature, first, last));
    }
    HB_ASSIGN_OR_RETURN(const Column target, table.Read(table.target_column(), first, last));
    AddToFingerprint(features, target, blocks[block]);
    return absl::OkStatus();
  }));
  v1::TableFingerprint fingerprint;
  for (const v1::TableFingerprint& block : blocks) {
    fingerprint.set_rows(fingerprint.rows() + block.rows());
    fingerprint.set_hash(fingerprint.hash() + block.hash());
  }
  return fingerprint;
}

bool SameRows(const v1::TableFingerprint& a, const v1::TableFingerprint& b) {
  return a.rows() == b.rows() && a.hash() == b.hash();
}

}  // namespace hornbeam
