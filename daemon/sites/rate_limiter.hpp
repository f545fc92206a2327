/// Counts each address's requests in a window that opens with its first. An IPv6 address counts
/// as its /64, since one client has all of that.
/// Thread: any.
#pragma once

#include "config/network.hpp"

#include <chrono>
#include <deque>
#include <map>
#include <mutex>

namespace troupe {

class rate_limiter {
public:
  using clock = std::chrono::steady_clock;

  /// Past this, the oldest window is forgotten.
  static constexpr std::size_t most_addresses = 100'000;

  /// Counts a request. Returns how long its client must wait, or nothing if it is within `limit`.
  std::optional<clock::duration> count(ip_address client, std::size_t limit, clock::duration length,
                                       clock::time_point now);

private:
  struct window {
    clock::time_point opened;
    std::size_t requests = 0;
  };
  // A tree, because clients choose the keys and could make hashes collide.
  using window_map = std::map<ip_address, window>;

  std::mutex mutex_;
  window_map windows_;
  std::deque<window_map::iterator> oldest_first_;
};

} // namespace troupe
