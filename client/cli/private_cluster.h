// `--workers N`: a coordinator in this process, and worker processes that end when it does. They
// meet over gRPC at a socket in a folder that only this user can open.
#pragma once

#include <filesystem>
#include <memory>

#include "client/trainer.h"

namespace hornbeam {

// With `threads` 0, the workers share the cores out.
absl::StatusOr<std::unique_ptr<Trainer>> OpenPrivateCluster(int workers, int threads);

// Removes the cluster's own files and then the folder. Its workers call this if the command is
// killed.
void RemovePrivateFolder(const std::filesystem::path& folder);

}  // namespace hornbeam
