/// The daemon as of one moment: all that `/metrics` and `/health` are worked out from.
#pragma once

#include "actors/workers/stats.hpp"
#include "daemon/http/stats.hpp"

#include <chrono>

namespace troupe {

namespace shared {
class registry;
}

struct snapshot {
  /// Of the public server only.
  http_stats http{};
  site_stats site{};
  crew_stats crew{};
  std::chrono::seconds uptime{};
  bool draining = false;
  /// Live, not a copy. Null when `shared.enabled` is off.
  const shared::registry* shared = nullptr;
};

} // namespace troupe
