// Recognises the table that a model was trained on, whatever its file format or row order.
#pragma once

#include <span>
#include <vector>

#include "core/table/column.h"
#include "hornbeam/v1/summary.pb.h"

namespace hornbeam {

// The features that a fingerprint looks at: all of a narrow table's, and an even spread of a wide
// one's. Stored fingerprints depend on this choice and on the hash, so neither may change.
std::vector<int> FingerprintFeatures(int feature_count);

// `features` holds those features' values. Rows with no target do not count, as training drops
// them.
void AddToFingerprint(std::span<const Column> features, const Column& target,
                      v1::TableFingerprint& fingerprint);

}  // namespace hornbeam
