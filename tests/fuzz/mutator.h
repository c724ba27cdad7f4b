// Changes a message field by field. Changing bytes alone would seldom get past a parser or a
// checksum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/util/random.h"
#include "google/protobuf/message.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace hornbeam {

// Sets, clears, adds or removes one value, at any depth.
void Mutate(google::protobuf::Message& message, Random& random);

// Makes `bytes` the fuzzer's next input, cut short if need be, and returns its size.
inline size_t Emit(std::string_view bytes, uint8_t* data, size_t max_size) {
  return bytes.copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace hornbeam
