// What both ends of a connection must agree on, and statuses in their forms on the wire.
#pragma once

#include <grpc/impl/channel_arg_names.h>
#include <grpcpp/support/status.h>

#include <cstddef>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace hornbeam {

inline constexpr int kMaxMessageBytes = 64 << 20;
// Files, values and large messages travel in pieces of this size, which any gRPC client accepts.
inline constexpr size_t kChunkBytes = 2 << 20;

inline constexpr char kTokenKey[] = "authorization";
inline constexpr char kTokenPrefix[] = "Bearer ";

// A peer that is frozen or cut off misses a ping, and is dropped within 7 seconds. gRPC's own
// threads answer pings, so a task may be silent for as long as it likes.
inline constexpr std::pair<const char*, int> kConnectionSettings[] = {
    {GRPC_ARG_KEEPALIVE_TIME_MS, 2000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000},
    // Not in a public header, but it is what bounds the wait for a ping that is already out.
    {"grpc.http2.ping_timeout_ms", 5000},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
};

// Keeps gRPC's own log off standard error unless GRPC_VERBOSITY asks for it.
void QuietenGrpc();

inline grpc::Status ToGrpc(const absl::Status& status) {
  // The text travels as metadata, escaped, and counts toward its limit.
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, 2000))};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace hornbeam
