#include "coordinator/coordinator.h"

#include <malloc.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "coordinator/monitoring.h"
#include "coordinator/services.h"
#include "coordinator/trainer_api.h"
#include "core/util/status.h"
#include "rpc/server.h"

namespace hornbeam {
namespace {

constexpr absl::Duration kHousekeepingInterval = absl::Seconds(10);

absl::StatusOr<std::shared_ptr<TokenList>> OpenClientTokens(std::string path) {
  if (path.empty()) {
    HB_ASSIGN_OR_RETURN(path, DefaultTokenFile());
    HB_RETURN_IF_ERROR(EnsureTokenFile(path));
  }
  return TokenList::Open(path);
}

class ServingCoordinator final : public Coordinator {
 public:
  absl::Status Serve(const CoordinatorOptions& options) {
    HB_RETURN_IF_ERROR(CheckServerOptions(options.listen, options.credentials));
    HB_ASSIGN_OR_RETURN(const auto tokens, OpenClientTokens(options.credentials.token_file));
    HB_ASSIGN_OR_RETURN(const auto worker_tokens, options.worker_token_file.empty()
                                                      ? tokens
                                                      : TokenList::Open(options.worker_token_file));
    HB_ASSIGN_OR_RETURN(state_, StateDir::Open(options.state));
    api_ = std::make_unique<TrainerApi>(*state_, scheduler_, metrics_, options.jobs);
    trainer_service_ = NewTrainerService(*api_, metrics_, tokens);
    cluster_service_ = NewClusterService(scheduler_, metrics_, worker_tokens);
    grpc::Service* const services[] = {trainer_service_.get(), cluster_service_.get()};
    HB_ASSIGN_OR_RETURN(server_,
                        Server::Start({options.listen, options.credentials, tokens}, services));
    if (options.metrics) {
      HB_ASSIGN_OR_RETURN(
          metrics_server_,
          MetricsServer::Start(*options.metrics,
                               {.metrics = [this] { return Scrape(); },
                                .workers = [this] { return WorkerTargets(scheduler_); }}));
    }
    housekeeper_ = std::thread([this, lifetime = options.lifetime] { KeepHouse(lifetime); });
    return absl::OkStatus();
  }

  // The drivers stop first, or they would see every worker die.
  ~ServingCoordinator() override {
    stopping_.Notify();
    if (housekeeper_.joinable()) housekeeper_.join();
    if (api_ != nullptr) api_->jobs().Shutdown();
  }

  const Address& address() const override { return server_->address(); }
  std::string metrics_address() const override {
    return metrics_server_ == nullptr ? "" : metrics_server_->address().ToString();
  }
  Scheduler& scheduler() override { return scheduler_; }

 private:
  Metrics Scrape() const {
    Metrics metrics = metrics_.Collect();
    AddClusterGauges(scheduler_, api_->jobs(), *state_, metrics);
    return metrics;
  }

  void KeepHouse(absl::Duration lifetime) {
    while (!stopping_.WaitForNotificationWithTimeout(std::min(kHousekeepingInterval, lifetime))) {
      api_->Expire(lifetime);
      // Otherwise the process would stay as large as its largest job made it.
      malloc_trim(0);
    }
  }

  CoordinatorMetrics metrics_;
  Scheduler scheduler_{metrics_};
  std::unique_ptr<StateDir> state_;
  std::unique_ptr<TrainerApi> api_;
  std::shared_ptr<grpc::Service> trainer_service_;
  std::shared_ptr<grpc::Service> cluster_service_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<MetricsServer> metrics_server_;
  absl::Notification stopping_;
  std::thread housekeeper_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(const CoordinatorOptions& options) {
  auto coordinator = std::make_unique<ServingCoordinator>();
  HB_RETURN_IF_ERROR(coordinator->Serve(options));
  return coordinator;
}

}  // namespace hornbeam
