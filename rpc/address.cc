#include "rpc/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

std::string NumericHost(const sockaddr* address) {
  char text[NI_MAXHOST] = "";
  if (address != nullptr) {
    getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
                text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  }
  return text;
}

std::set<std::string> Resolve(const std::string& host) {
  std::set<std::string> hosts;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return hosts;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    hosts.insert(NumericHost(entry->ai_addr));
  }
  freeaddrinfo(found);
  return hosts;
}

bool IsLoopbackHost(const std::string& numeric) {
  return numeric.starts_with("127.") || numeric == "::1";
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view flag, std::string_view text) {
  Address address;
  if (std::string_view path = text; absl::ConsumePrefix(&path, "unix:")) {
    absl::ConsumePrefix(&path, "//");
    if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path)) {
      return BadInput(flag, " ", text, ": a socket's path takes 1 to ",
                      sizeof(sockaddr_un::sun_path) - 1, " bytes");
    }
    address.path = path;
    return address;
  }
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  const bool well_spelled = std::ranges::all_of(host, [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  });
  if (colon == std::string_view::npos || host.empty() || !well_spelled ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return BadInput(flag, " takes HOST:PORT, such as 127.0.0.1:7420, not '", text, "'");
  }
  address.host = host;
  return address;
}

std::string Address::ToString() const {
  if (is_socket_file()) return absl::StrCat("unix:", path);
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

bool Address::IsLoopback() const {
  if (is_socket_file()) return true;
  const std::set<std::string> hosts = Resolve(host);
  return !hosts.empty() && std::ranges::all_of(hosts, IsLoopbackHost);
}

bool Address::IsThisMachine() const {
  if (is_socket_file() || is_wildcard()) return true;
  std::set<std::string> others = Resolve(host);
  if (others.empty()) return false;
  std::erase_if(others, IsLoopbackHost);
  ifaddrs* interfaces = nullptr;
  if (!others.empty() && getifaddrs(&interfaces) == 0) {
    for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
      others.erase(NumericHost(entry->ifa_addr));
    }
    freeifaddrs(interfaces);
  }
  return others.empty();
}

}  // namespace hornbeam
