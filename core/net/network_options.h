// Defaults and limits of the options that train networks.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "hornbeam/v1/options.pb.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

inline constexpr int kMaxHiddenLayers = 64;
inline constexpr int kMaxLayerWidth = 65'536;
// Training state is five floats a weight and travels as one message, which must stay under 2 GiB.
inline constexpr int64_t kMaxWeights = 100'000'000;

// Refuses more than kMaxWeights.
absl::Status CheckWeightCount(int64_t weights);

// The checks of ranges, which need no table. An error
// names the flag at fault.
absl::Status CheckNetworkOptions(const v1::TrainOptions& options);

// Checks and fills in `options.network`: for a perceptron if `options.model` is one, and for an MLP
// otherwise. Some defaults follow the table's size. Resolving twice changes nothing.
absl::Status ResolveNetworkOptions(const v1::TableInfo& table, v1::TrainOptions& options);

}  // namespace hornbeam
