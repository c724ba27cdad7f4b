// Recognises the table that a model was trained on, whatever its file format or row order.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column.h"
#include "core/table/table.h"
#include "hornbeam/v1/summary.pb.h"

namespace hornbeam {

// The features that a fingerprint looks at: all of a narrow table's, and an even spread of a wide
// one's. Stored fingerprints depend on this choice and on the hash, so neither may change.
std::vector<int> FingerprintFeatures(int feature_count);

// `features` holds those features' values. Rows with no target do not count, as training drops
// them.
void AddToFingerprint(std::span<const Column> features, const Column& target,
                      v1::TableFingerprint& fingerprint);

absl::StatusOr<v1::TableFingerprint> FingerprintRows(const TableSource& table, int64_t begin,
                                                     int64_t end);

bool SameRows(const v1::TableFingerprint& a, const v1::TableFingerprint& b);

}  // namespace hornbeam
