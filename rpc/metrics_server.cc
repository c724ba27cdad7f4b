#include "rpc/metrics_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>
#include <netinet/in.h>
#include <prometheus/text_serializer.h>

#include <cerrno>
#include <ctime>
#include <filesystem>
#include <system_error>

#include "core/util/status.h"
#include "rpc/process.h"

namespace hornbeam {
namespace {

constexpr int kIdleSeconds = 30;
constexpr int kMaxRequestBytes = 16 << 10;

double CountEntries(const char* folder) {
  std::error_code ignored;
  return std::distance(std::filesystem::directory_iterator(folder, ignored), {});
}

int PortOf(int socket) {
  // The port is at the same place in both families' addresses.
  sockaddr_in6 address = {};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

void Reply(evhttp_request* request, int code, const char* type, const std::string& body) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
  evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, code, nullptr, nullptr);
}

void AddProcessMetrics(Metrics& metrics) {
  ScrapedGauge(metrics, "process_resident_memory_bytes", "Memory in use.").Add(ResidentBytes());
  ScrapedGauge(metrics, "process_open_fds", "Open descriptors.").Add(CountEntries("/proc/self/fd"));
  ScrapedGauge(metrics, "process_threads", "Threads.").Add(CountEntries("/proc/self/task"));
  metrics.push_back({"process_cpu_seconds_total",
                     "User and system CPU time.",
                     prometheus::MetricType::Counter,
                     {{.counter = {static_cast<double>(std::clock()) / CLOCKS_PER_SEC}}}});
}

}  // namespace

ScrapedGauge::ScrapedGauge(Metrics& metrics, std::string name, std::string help)
    : metrics_(metrics), index_(metrics.size()) {
  metrics.push_back({std::move(name), std::move(help), prometheus::MetricType::Gauge});
}

void ScrapedGauge::Add(double value, std::vector<prometheus::ClientMetric::Label> labels) {
  metrics_[index_].metric.push_back({.label = std::move(labels), .gauge = {value}});
}

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const Address& address,
                                                                    Pages pages) {
  if (address.is_socket_file()) return BadInput("--metrics takes HOST:PORT");
  event_set_log_callback([](int, const char*) {});
  evthread_use_pthreads();
  auto server = std::make_unique<MetricsServer>();
  server->pages_ = std::move(pages);
  server->events_ = event_base_new();
  if (server->events_ == nullptr) return absl::ErrnoToStatus(errno, "cannot serve metrics");
  server->http_ = evhttp_new(server->events_);
  evhttp_set_allowed_methods(server->http_, EVHTTP_REQ_GET);
  evhttp_set_timeout(server->http_, kIdleSeconds);
  evhttp_set_max_headers_size(server->http_, kMaxRequestBytes);
  evhttp_set_max_body_size(server->http_, kMaxRequestBytes);
  evhttp_set_gencb(
      server->http_,
      [](evhttp_request* request, void* self) {
        static_cast<MetricsServer*>(self)->Answer(request);
      },
      server.get());

  errno = EADDRNOTAVAIL;  // What a host that is not found leaves.
  evhttp_bound_socket* socket =
      evhttp_bind_socket_with_handle(server->http_, address.host.c_str(), address.port);
  if (socket == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address.ToString(), ": ",
                                               std::generic_category().message(errno),
                                               "; choose another address with --metrics"));
  }
  server->address_ = {.host = address.host, .port = PortOf(evhttp_bound_socket_get_fd(socket))};
  server->thread_ = std::thread(event_base_dispatch, server->events_);
  return server;
}

MetricsServer::~MetricsServer() {
  if (thread_.joinable()) {
    event_base_loopexit(events_, nullptr);
    thread_.join();
  }
  if (http_ != nullptr) evhttp_free(http_);
  if (events_ != nullptr) event_base_free(events_);
}

void MetricsServer::Answer(evhttp_request* request) const {
  const char* found = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const std::string_view path = found == nullptr ? "" : found;
  if (path == "/metrics") {
    Metrics metrics = pages_.metrics();
    AddProcessMetrics(metrics);
    Reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
          prometheus::TextSerializer().Serialize(metrics));
  } else if (path == "/healthz") {
    Reply(request, HTTP_OK, "text/plain", "ok\n");
  } else if (path == "/workers" && pages_.workers) {
    Reply(request, HTTP_OK, "application/json", pages_.workers());
  } else {
    Reply(request, HTTP_NOTFOUND, "text/plain", "see /metrics\n");
  }
}

}  // namespace hornbeam
