// Where a process listens: HOST:PORT, [IPV6]:PORT or unix:PATH.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hornbeam {

struct Address {
  // An error names `flag`.
  static absl::StatusOr<Address> Parse(std::string_view flag, std::string_view text);

  bool is_socket_file() const { return !path.empty(); }
  // It stands for every interface.
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
  std::string ToString() const;

  // These two may look the host up, and are false if that fails.
  // Only this machine can reach it.
  bool IsLoopback() const;
  // It belongs to one of this machine's interfaces.
  bool IsThisMachine() const;

  std::string host;
  int port = 0;
  std::string path;
};

}  // namespace hornbeam
