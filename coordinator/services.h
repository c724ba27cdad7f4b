// The coordinator's two gRPC services. What they are given must outlive them.
#pragma once

#include <memory>

#include "rpc/credentials.h"

namespace grpc {
class Service;
}

namespace hornbeam {

class CoordinatorMetrics;
class Scheduler;
class TrainerApi;

// trainer.proto, for clients.
std::shared_ptr<grpc::Service> NewTrainerService(TrainerApi& api, CoordinatorMetrics& metrics,
                                                 std::shared_ptr<TokenList> tokens);
// cluster.proto, for workers.
std::shared_ptr<grpc::Service> NewClusterService(Scheduler& scheduler, CoordinatorMetrics& metrics,
                                                 std::shared_ptr<TokenList> tokens);

}  // namespace hornbeam
