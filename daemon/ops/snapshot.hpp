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

class carried_counts;

struct keeper_counts {
  /// Milliseconds since 1970.
  std::int64_t started_at = 0;
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
  std::uint64_t servers_lost = 0;

  [[nodiscard]] std::chrono::system_clock::time_point start_time() const noexcept {
    return std::chrono::system_clock::time_point{std::chrono::milliseconds{started_at}};
  }
};

struct snapshot {
  /// Of the public server only.
  http_stats http{};
  site_stats site{};
  runtime_stats runtime{};
  std::chrono::seconds uptime{};
  bool draining = false;
  /// Live, not a copy. Null when `shared.enabled` is off.
  const shared::registry* shared = nullptr;
  keeper_counts keeper{};
  /// Null for the first server.
  std::shared_ptr<const carried_counts> earlier{};

  /// Threads are stuck that will not be replaced, which only a reload mends.
  [[nodiscard]] bool is_stalled() const noexcept {
    return runtime.requests.is_stalled || runtime.async.is_stalled;
  }
  [[nodiscard]] bool is_healthy() const noexcept {
    return runtime.requests.workers > 0 && !is_stalled();
  }
};

} // namespace troupe
