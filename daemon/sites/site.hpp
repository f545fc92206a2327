/// The public site: answers a request with a static file, or hands it to the PHP workers.
/// Thread: every I/O thread at once.
/// Lifetime: outlives its server; the runtime outlives it.
#pragma once

#include "actors/core/spread_counter.hpp"
#include "config/settings.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/stats.hpp"
#include "daemon/sites/rate_limiter.hpp"
#include "daemon/sites/site_policy.hpp"

#include <memory>

namespace troupe {

class runtime;

class site final : public http_handler {
public:
  site(const settings& config, runtime& workers);

  [[nodiscard]] bool admit(http_exchange& call) override;
  void handle(std::shared_ptr<http_exchange> call) override;
  void abandon(const std::shared_ptr<http_exchange>& call) override;
  void amend(const http_exchange& call, response_head& head, spool* body) override;
  void finished(const http_request& request, const request_outcome& outcome) override;

  [[nodiscard]] site_stats stats() const noexcept { return {rate_limited_.get(), denied_.get()}; }

private:
  /// Answers a request that is over the rate limit, and says whether it was.
  bool reject(http_exchange& call);

  const site_policy policy_;
  runtime& workers_;
  rate_limiter rates_;
  spread_counter rate_limited_;
  spread_counter denied_;
};

} // namespace troupe
