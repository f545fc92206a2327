/// The daemon as of one moment: all that `/metrics` and `/health` are worked out from.
#pragma once

#include "actors/workers/stats.hpp"
#include "config/settings.hpp"
#include "daemon/http/stats.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <vector>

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

struct site_snapshot {
  const settings* config = nullptr;
  site_stats counts{};
  runtime_stats runtime{};
  /// Live, not a copy. Null when `shared.enabled` is off.
  const shared::registry* shared = nullptr;
  /// Nothing while it has no certificate.
  std::optional<std::chrono::sys_seconds> certificate_expiry{};
  std::uint64_t acme_failures = 0;

  /// Threads are stuck that will not be replaced, which only a reload mends.
  [[nodiscard]] bool is_stalled() const noexcept {
    return runtime.requests.is_stalled || runtime.async.is_stalled;
  }
  [[nodiscard]] bool has_workers() const noexcept { return runtime.requests.workers > 0; }
  [[nodiscard]] bool is_healthy() const noexcept { return has_workers() && !is_stalled(); }
};

struct snapshot {
  /// Of the public server only.
  http_stats http{};
  /// At least one.
  std::vector<site_snapshot> sites{};
  std::chrono::seconds uptime{};
  bool draining = false;
  keeper_counts keeper{};
  /// Null for the first server.
  std::shared_ptr<const carried_counts> earlier{};

  // One site's trouble must not have the daemon restarted, or taken off its balancer.

  [[nodiscard]] bool is_stalled() const {
    return std::ranges::all_of(sites, &site_snapshot::is_stalled);
  }
  [[nodiscard]] bool has_workers() const {
    return std::ranges::any_of(sites, &site_snapshot::has_workers);
  }
  [[nodiscard]] bool is_healthy() const {
    return std::ranges::any_of(sites, &site_snapshot::is_healthy);
  }
};

} // namespace troupe
