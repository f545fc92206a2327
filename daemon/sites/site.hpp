/// One public site: applies its rules to a request, and then answers with a file, or hands the
/// request to its PHP workers.
/// Thread: every I/O thread at once.
/// Lifetime: outlives its server; the settings and the runtime outlive it.
#pragma once

#include "actors/core/spread_counter.hpp"
#include "config/settings.hpp"
#include "daemon/acme/renewer.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/stats.hpp"
#include "daemon/sites/rate_limiter.hpp"
#include "daemon/sites/site_policy.hpp"

#include <memory>

namespace troupe {

class doorkeeper;
class runtime;
namespace tracing {
class tracer;
}
namespace pusher {
class application;
}

class site final : public http_handler {
public:
  site(const settings& config, runtime& workers);
  ~site() override;

  // These three come before it serves, and the first again for a renewed file.

  /// From `http.tls_cert`, if it has one. Throws why not; any former one then stays in use.
  void load_certificate();
  void use_acme(acme::renewer& renewer);
  /// Where plain HTTP is sent, if the client has named a port.
  void set_https_port(std::uint16_t port) noexcept { https_port_ = port; }

  /// Once its links to other servers stand.
  void start();

  [[nodiscard]] bool admit(http_exchange& call) override;
  void handle(std::shared_ptr<http_exchange> call) override;
  void abandon(const std::shared_ptr<http_exchange>& call) override;
  void amend(const http_exchange& call, exchange_event& answer) override;
  void follow_topics(const std::shared_ptr<http_exchange>& call,
                     const std::vector<std::string>& names) override;
  void open_socket(http_exchange& call, socket_options options,
                   reply<std::shared_ptr<web_socket>> opened) override;
  void finished(const http_request& request, const request_outcome& outcome) override;

  [[nodiscard]] const acme::holding& certificates() const noexcept { return certificates_; }
  [[nodiscard]] site_stats stats() const noexcept;

private:
  // Each of these two says whether it has answered.
  bool limit_rate(http_exchange& call);
  bool insist_on_https(http_exchange& call) const;

  /// Whether Pusher, or a service that has WebSockets at its path, has taken it.
  bool divert(const std::shared_ptr<http_exchange>& call);

  void obey(std::shared_ptr<http_exchange> call, ruling decided);
  void serve(std::shared_ptr<http_exchange> call, route found);

  const settings& config_;
  const site_policy policy_;
  runtime& workers_;
  tracing::tracer& tracer_;
  acme::holding certificates_;
  const acme::renewer* renewer_ = nullptr;
  std::uint16_t https_port_ = 443;
  rate_limiter rates_;
  std::array<spread_counter, http_status_labels.size()> responses_;
  spread_counter rate_limited_;
  spread_counter denied_;
  /// Null unless a rule asks for passwords.
  std::unique_ptr<doorkeeper> doorkeeper_;
  /// Null unless the settings have it.
  std::unique_ptr<pusher::application> pusher_;
};

} // namespace troupe
