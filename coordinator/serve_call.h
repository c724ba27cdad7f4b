// What every call goes through on its way to its handler.
#pragma once

#include <chrono>
#include <exception>
#include <new>

#include "absl/functional/function_ref.h"
#include "coordinator/metrics.h"
#include "rpc/server.h"
#include "rpc/wire.h"

namespace hornbeam {

// Checks the token, runs `handler` and counts the call.
inline grpc::Status ServeCall(const char* method, const grpc::ServerContext& call,
                              TokenList& tokens, CoordinatorMetrics& metrics,
                              absl::FunctionRef<absl::Status()> handler) {
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = Authorize(call, tokens);
  try {
    if (status.ok()) status = handler();
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("the coordinator ran out of memory");
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  metrics.ObserveRpc(
      method, status.code(),
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return ToGrpc(status);
}

}  // namespace hornbeam
