// Names that differ between runs and machines. Nothing here may reach a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace hornbeam {

// Both come from the kernel's generator, so they also serve as secrets.
uint64_t RandomId();
std::string RandomHex(size_t bytes);

}  // namespace hornbeam
