#include "rpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <cstdlib>

#include "absl/log/globals.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "core/util/status.h"
#include "rpc/address.h"
#include "rpc/wire.h"

namespace hornbeam {
namespace {

grpc::ChannelArguments Arguments() {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kConnectionSettings) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 300);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // A restarted coordinator may have a new address.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // A proxy that is set for the web must not see the token or the table.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Callers retry for themselves; gRPC would keep a copy of each message in order to.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return arguments;
}

// gRPC wraps the cause in its own account of every address that it tried.
std::string_view Cause(std::string_view message) {
  constexpr std::string_view kLead = "last error: ";
  const size_t lead = message.find(kLead);
  return lead == std::string_view::npos ? message : message.substr(message.rfind(": ") + 2);
}

}  // namespace

void QuietenGrpc() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr)
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
}

absl::StatusOr<std::shared_ptr<Channel>> Channel::Open(const std::string& address,
                                                       const CredentialFiles& files) {
  HB_ASSIGN_OR_RETURN(const Address parsed, Address::Parse("--coordinator", address));
  HB_ASSIGN_OR_RETURN(const TlsFiles tls, ReadTlsFiles(files));
  auto channel = std::make_shared<Channel>();
  channel->address_ = parsed.ToString();
  channel->uses_tls_ = !tls.ca.empty() || !tls.cert.empty();
  channel->token_file_ = files.token_file;
  // A mistyped host must not be handed the token of this user's own coordinator.
  if (files.token_file.empty() &&
      (channel->uses_tls_ || files.insecure || parsed.IsThisMachine())) {
    channel->token_file_ = DefaultTokenFile().value_or("");
    channel->token_is_default_ = true;
  }
  HB_RETURN_IF_ERROR(channel->RefreshToken());

  QuietenGrpc();
  channel->channel_ = grpc::CreateCustomChannel(
      parsed.is_socket_file() ? channel->address_ : absl::StrCat("dns:///", channel->address_),
      channel->uses_tls_ ? grpc::SslCredentials({tls.ca, tls.key, tls.cert})
                         : grpc::InsecureChannelCredentials(),
      Arguments());
  return channel;
}

absl::Status Channel::RefreshToken() {
  if (token_file_.empty()) return absl::OkStatus();
  const absl::StatusOr<std::vector<std::string>> tokens = ReadTokens(token_file_);
  if (!tokens.ok()) {
    return token_is_default_ && absl::IsNotFound(tokens.status()) ? absl::OkStatus()
                                                                  : tokens.status();
  }
  absl::MutexLock lock(mutex_);
  token_ = tokens->front();
  return absl::OkStatus();
}

std::unique_ptr<grpc::ClientContext> Channel::NewContext(absl::Duration timeout) const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (timeout != absl::InfiniteDuration())
    context->set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  absl::MutexLock lock(mutex_);
  if (!token_.empty()) context->AddMetadata(kTokenKey, absl::StrCat(kTokenPrefix, token_));
  return context;
}

absl::Status Channel::Explain(const grpc::Status& status) const {
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
    case grpc::DEADLINE_EXCEEDED:
      return absl::UnavailableError(
          absl::StrCat("no coordinator answers at ", address_,
                       uses_tls_ ? " over TLS with these certificates" : "", " (",
                       Cause(status.error_message()), ")",
                       uses_tls_ || absl::StrContains(status.error_message(), "refused")
                           ? ""
                           : "; if it uses TLS, give --tls-ca"));
    case grpc::UNAUTHENTICATED: {
      absl::MutexLock lock(mutex_);
      return absl::UnauthenticatedError(
          absl::StrCat("the coordinator at ", address_,
                       token_.empty() ? " needs a token; give --token-file"
                                      : absl::StrCat(" refused the token in ", token_file_)));
    }
    default:
      return FromGrpc(status);
  }
}

}  // namespace hornbeam
