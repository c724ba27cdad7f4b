// The calling end of a connection to a coordinator.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "rpc/credentials.h"

namespace hornbeam {

// Thread-safe. It connects at the first call, and again within a second whenever it must.
class Channel {
 public:
  static absl::StatusOr<std::shared_ptr<Channel>> Open(const std::string& address,
                                                       const CredentialFiles& files);

  const std::string& address() const { return address_; }
  const std::shared_ptr<grpc::Channel>& grpc() const { return channel_; }

  // Reads the token again: it may have been rotated, or a coordinator may have just written it.
  absl::Status RefreshToken();
  // For one call. A stream needs no timeout, as a dead connection ends it.
  std::unique_ptr<grpc::ClientContext> NewContext(
      absl::Duration timeout = absl::InfiniteDuration()) const;
  // A call's outcome, with a failure to connect or to be admitted put in the user's terms.
  absl::Status Explain(const grpc::Status& status) const;

 private:
  std::string address_;
  std::shared_ptr<grpc::Channel> channel_;
  bool uses_tls_ = false;
  // Empty if there is none that may be sent.
  std::string token_file_;
  bool token_is_default_ = false;

  mutable absl::Mutex mutex_;
  std::string token_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hornbeam
