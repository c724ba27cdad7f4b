// Hashes of bytes (XXH3) that are the same in every release, so they may be stored. They detect
// accidents and are no defence against someone who sets out to make two inputs collide.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace hornbeam {

uint64_t Hash64(std::string_view bytes, uint64_t seed = 0);

// Hashes bytes that arrive in pieces. Where the pieces are cut does not matter.
class Hasher {
 public:
  Hasher();
  Hasher(Hasher&&) noexcept;
  Hasher& operator=(Hasher&&) noexcept;
  ~Hasher();

  void Add(std::string_view bytes);
  // Equals Hash64 of everything added so far.
  uint64_t Digest64() const;
  // 128 bits as 32 hexadecimal digits, to name content by.
  std::string HexDigest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hornbeam
