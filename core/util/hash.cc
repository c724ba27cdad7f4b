#include "core/util/hash.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "absl/strings/str_format.h"

namespace hornbeam {

uint64_t Hash64(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

struct Hasher::State {
  XXH3_state_t xxh;
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh); }
Hasher::Hasher(Hasher&&) noexcept = default;
Hasher& Hasher::operator=(Hasher&&) noexcept = default;
Hasher::~Hasher() = default;

void Hasher::Add(std::string_view bytes) {
  XXH3_128bits_update(&state_->xxh, bytes.data(), bytes.size());
}

uint64_t Hasher::Digest64() const { return XXH3_64bits_digest(&state_->xxh); }

std::string Hasher::HexDigest() const {
  const XXH128_hash_t digest = XXH3_128bits_digest(&state_->xxh);
  return absl::StrFormat("%016x%016x", digest.high64, digest.low64);
}

}  // namespace hornbeam
