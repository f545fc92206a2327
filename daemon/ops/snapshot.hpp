/// The daemon as of one moment: all that `/metrics` and `/health` are worked out from.
#pragma once

#include "actors/workers/stats.hpp"
#include "config/settings.hpp"
#include "daemon/http/stats.hpp"

#include <chrono>
#include <memory>

namespace troupe {

namespace shared {
class registry;
}

struct snapshot {
  /// Of the public server only.
  http_stats http{};
  site_stats site{};
  runtime_stats runtime{};
  std::chrono::seconds uptime{};
  bool draining = false;
  /// Live, not a copy. Null when `shared.enabled` is off.
  const shared::registry* shared = nullptr;
  /// As of the last reload.
  std::shared_ptr<const settings> config{};
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;

  /// Threads are stuck that will not be replaced, which only a restart mends.
  [[nodiscard]] bool is_stalled() const noexcept {
    return runtime.requests.is_stalled || runtime.async.is_stalled;
  }
  [[nodiscard]] bool is_healthy() const noexcept {
    return runtime.requests.workers > 0 && !is_stalled();
  }
};

} // namespace troupe
