/// The public site: answers a request with a static file, or hands it to the PHP workers.
/// Thread: every I/O thread at once.
/// Lifetime: outlives its server; the crew outlives it.
#pragma once

#include "config/settings.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/router.hpp"

#include <memory>

namespace troupe {

class crew;

class site final : public http_handler {
public:
  site(const settings& config, crew& workers);

  void handle(std::shared_ptr<http_exchange> call) override;
  void abandon(const std::shared_ptr<http_exchange>& call) override;

private:
  router router_;
  crew& workers_;
};

} // namespace troupe
