#include "rpc/random_id.h"

#include <unistd.h>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"

namespace hornbeam {

uint64_t RandomId() {
  uint64_t id = 0;
  PCHECK(getentropy(&id, sizeof id) == 0);
  return id;
}

std::string RandomHex(size_t bytes) {
  std::string raw(bytes, '\0');
  PCHECK(getentropy(raw.data(), raw.size()) == 0);
  return absl::BytesToHexString(raw);
}

}  // namespace hornbeam
