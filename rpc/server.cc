#include "rpc/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/server_interceptor.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "core/util/status.h"
#include "health.pb.h"
#include "rpc/wire.h"

namespace hornbeam {
namespace {

using grpc::experimental::InterceptionHookPoints;
using grpc::experimental::Interceptor;
using grpc::experimental::ServerRpcInfo;

constexpr char kRefusal[] = "this call needs a valid token";

// The reflection service is gRPC's, so the check cannot go in its handler.
class ReflectionGuard final : public Interceptor {
 public:
  ReflectionGuard(grpc::ServerContextBase& call, TokenList& tokens)
      : call_(call), tokens_(tokens) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(InterceptionHookPoints::POST_RECV_INITIAL_METADATA) &&
        !Authorize(call_, tokens_).ok()) {
      grpc_call_cancel_with_status(call_.c_call(), GRPC_STATUS_UNAUTHENTICATED, kRefusal, nullptr);
    }
    batch->Proceed();
  }

 private:
  grpc::ServerContextBase& call_;
  TokenList& tokens_;
};

class GuardFactory final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  explicit GuardFactory(std::shared_ptr<TokenList> tokens) : tokens_(std::move(tokens)) {}

  Interceptor* CreateServerInterceptor(ServerRpcInfo* info) override {
    if (info->method() == nullptr ||
        !std::string_view(info->method()).starts_with("/grpc.reflection.")) {
      return nullptr;
    }
    return new ReflectionGuard(*info->server_context(), *tokens_);
  }

 private:
  const std::shared_ptr<TokenList> tokens_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(const CredentialFiles& files) {
  HB_ASSIGN_OR_RETURN(const TlsFiles tls, ReadTlsFiles(files));
  if (tls.cert.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls.ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                     : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.ca;
  options.pem_key_cert_pairs.push_back({tls.key, tls.cert});
  return grpc::SslServerCredentials(options);
}

// gRPC would unlink a live server's socket and take its name.
bool SomeoneListensAt(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool live = connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  return live;
}

absl::Status CannotListen(const Address& address) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address.ToString(),
                                             ": another program has it, or it is not this "
                                             "machine's to use; choose another with --listen"));
}

}  // namespace

absl::Status Authorize(const grpc::ServerContextBase& call, TokenList& tokens) {
  const auto found = call.client_metadata().find(kTokenKey);
  if (found != call.client_metadata().end()) {
    std::string_view token(found->second.data(), found->second.size());
    if (absl::ConsumePrefix(&token, kTokenPrefix) && tokens.Accepts(token)) return absl::OkStatus();
  }
  return absl::UnauthenticatedError(kRefusal);
}

absl::Status CheckServerOptions(const Address& listen, const CredentialFiles& credentials) {
  HB_RETURN_IF_ERROR(ReadTlsFiles(credentials).status());
  if (!credentials.tls_cert.empty()) return absl::OkStatus();
  if (!credentials.tls_ca.empty()) return BadInput("--tls-ca needs --tls-cert and --tls-key");
  if (credentials.insecure || listen.IsLoopback()) return absl::OkStatus();
  return BadInput("listening on ", listen.ToString(),
                  " without TLS would show tokens and data to the network; give --tls-cert and "
                  "--tls-key, or --insecure");
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      std::span<grpc::Service* const> services) {
  HB_RETURN_IF_ERROR(CheckServerOptions(options.listen, options.credentials));
  if (options.listen.is_socket_file() && SomeoneListensAt(options.listen.path)) {
    return CannotListen(options.listen);
  }
  QuietenGrpc();
  grpc::EnableDefaultHealthCheckService(true);
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  grpc::ServerBuilder builder;
  for (const auto& [name, value] : kConnectionSettings) builder.AddChannelArgument(name, value);
  // Otherwise a second coordinator would share the port without an error.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (grpc::Service* service : services) builder.RegisterService(service);
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> guards;
  guards.push_back(std::make_unique<GuardFactory>(options.tokens));
  builder.experimental().SetInterceptorCreators(std::move(guards));

  auto server = std::make_unique<Server>();
  server->address_ = options.listen;
  HB_ASSIGN_OR_RETURN(const auto credentials, Credentials(options.credentials));
  builder.AddListeningPort(options.listen.ToString(), credentials, &server->address_.port);
  server->server_ = builder.BuildAndStart();
  if (server->server_ == nullptr) return CannotListen(options.listen);
  return server;
}

Server::~Server() {
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hornbeam
