// The plain HTTP endpoint beside a coordinator or a worker. It needs no token.
//
//   /metrics  Prometheus's text format, with the usual process_* series added
//   /healthz  "ok", for probes that cannot speak TLS
//   /workers  Prometheus's HTTP service discovery, on a coordinator
#pragma once

#include <prometheus/metric_family.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/address.h"

struct event_base;
struct evhttp;
struct evhttp_request;

namespace hornbeam {

using Metrics = std::vector<prometheus::MetricFamily>;

// A gauge whose series exist only in the scrape that adds them, so none outlives its subject.
class ScrapedGauge {
 public:
  ScrapedGauge(Metrics& metrics, std::string name, std::string help);
  void Add(double value, std::vector<prometheus::ClientMetric::Label> labels = {});

 private:
  Metrics& metrics_;
  const size_t index_;
};

class MetricsServer {
 public:
  // Both are called on the server's own thread.
  struct Pages {
    std::function<Metrics()> metrics;
    // JSON. Optional.
    std::function<std::string()> workers;
  };

  // Port 0 takes any free port.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const Address& address, Pages pages);
  ~MetricsServer();

  const Address& address() const { return address_; }

 private:
  void Answer(evhttp_request* request) const;

  Pages pages_;
  Address address_;
  event_base* events_ = nullptr;
  evhttp* http_ = nullptr;
  std::thread thread_;
};

}  // namespace hornbeam
