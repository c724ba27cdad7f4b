// The listening end: a gRPC server with health, reflection, TLS and tokens.
#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_context.h>

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "rpc/address.h"
#include "rpc/credentials.h"

namespace hornbeam {

// OK if the call carries one of `tokens`. Every handler starts with this.
absl::Status Authorize(const grpc::ServerContextBase& call, TokenList& tokens);

struct ServerOptions {
  // Port 0 takes any free port.
  Address listen;
  CredentialFiles credentials;
  // Who may use reflection. Health is open to all.
  std::shared_ptr<TokenList> tokens;
};

// Refuses what Server::Start would refuse before it listens.
absl::Status CheckServerOptions(const Address& listen, const CredentialFiles& credentials);

class Server {
 public:
  // `services` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       std::span<grpc::Service* const> services);
  // Breaks off the calls in flight, and waits for their handlers.
  ~Server();

  const Address& address() const { return address_; }

 private:
  std::unique_ptr<grpc::Server> server_;
  Address address_;
};

}  // namespace hornbeam
