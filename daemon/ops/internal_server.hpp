/// The server for operators. It has its own listener, thread and limits, so it answers however
/// loaded the site is.
/// Thread: `observe` is called on the server's I/O thread, and must not block.
/// Lifetime: the settings, and whatever `observe` reads, outlive it.
#pragma once

#include "config/network.hpp"
#include "config/settings.hpp"
#include "daemon/debug/debug_pages.hpp"
#include "daemon/http/server.hpp"
#include "daemon/ops/snapshot.hpp"

#include <functional>
#include <memory>

namespace troupe {

class internal_server final : private http_handler {
public:
  internal_server(const settings& config, std::function<snapshot()> observe, const engine& php,
                  worker_source workers);

  [[nodiscard]] http_server& http() noexcept { return http_; }

  /// As for `http_server`. A profile that is under way is answered with what it has.
  void finish(std::chrono::milliseconds grace) {
    debug_.cut_short();
    http_.finish(grace);
  }

private:
  void handle(std::shared_ptr<http_exchange> call) override;

  const settings& config_;
  network_set allowed_;
  std::function<snapshot()> observe_;
  debug_pages debug_;
  http_server http_;
};

} // namespace troupe
